"""The folder of a training run: resumable while it lasts, and never half a model."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hf_lld.errors import InputError
from hf_lld.storage import PathLike, require_known_format, require_unused_folder, write_json

FORMAT_VERSION = 1


class OutputFolder:
    """Holds `checkpoints/` during a run, and only the results after it.

    Args:
        path: The folder.
        run: JSON values that must be the same for a run to resume another.
        resume: Whether the folder may hold an unfinished run.
    """

    def __init__(self, path: PathLike, run: dict[str, Any], resume: bool) -> None:
        self.path = Path(path)
        self.checkpoints = self.path / "checkpoints"
        self._record = self.checkpoints / "run.json"
        self._run = {"format_version": FORMAT_VERSION, **run}
        if not self._record.is_file():
            require_unused_folder(self.path)
        elif not resume:
            require_unused_folder(self.path, "Pass --resume to finish the run in it, or choose a new folder.")
        else:
            self._require_same_run()

    def begin(self) -> None:
        write_json(self._record, self._run)

    def last_checkpoint(self) -> str | None:
        """The latest checkpoint that was written whole. The Trainer writes its state last."""
        for folder in sorted(self.checkpoints.glob("checkpoint-*"), key=_step, reverse=True):
            try:
                json.loads((folder / "trainer_state.json").read_text(encoding="utf-8"))
            except (OSError, ValueError):
                continue
            return str(folder)
        return None

    @contextmanager
    def results(self) -> Iterator[Path]:
        """Yield a folder to fill. Its content is then moved into place, and the checkpoints are removed."""
        staging = self.checkpoints / "results"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        yield staging
        # Nothing loads without config.json, so it goes last.
        for item in sorted(staging.iterdir(), key=lambda item: item.name == "config.json"):
            item.replace(self.path / item.name)
        shutil.rmtree(self.checkpoints)

    def _require_same_run(self) -> None:
        earlier = json.loads(self._record.read_text(encoding="utf-8"))
        require_known_format(earlier["format_version"], FORMAT_VERSION, str(self._record))
        if changed := [name for name in earlier if name != "format_version" and earlier[name] != self._run.get(name)]:
            raise InputError(
                f"The run in {self.path} began with a different {', '.join(changed)}. "
                "Repeat its command with --resume, or choose a new folder."
            )


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.rpartition("-")[2])
