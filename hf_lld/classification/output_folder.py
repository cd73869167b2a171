"""The folder of a training run: resumable while it lasts, and never half a model."""

import json
import logging
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from hf_lld.classification.checkpoints import can_resume_from
from hf_lld.distributed import gather_from_all, is_main_process, wait_for_all
from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike, atomic_files, contents, require_known_format, require_unused_folder, write_json

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
# What a run did whose record has no such field.
ADDED_LATER = {"metric": "accuracy", "validation_set": None}


class OutputFolder:
    """Holds `checkpoints/` during a run, and only the results after it. A run enters it to have it to itself.

    Args:
        path: The folder.
        run: JSON values that must be the same for a run to resume another.
        resume: Whether the folder may hold an unfinished run.
    """

    def __init__(self, path: PathLike, run: Mapping[str, object], resume: bool) -> None:
        self.path = Path(path)
        self._resume = resume
        self.checkpoints = self.path / "checkpoints"
        self._record = self.checkpoints / "run.json"
        self._run = {"format_version": FORMAT_VERSION, **run}
        # The system frees this lock when its process ends, however that happens.
        self._lock = FileLock(self.checkpoints / "run.lock", timeout=0)
        self._made_folders: list[Path] = []

    def __enter__(self) -> Self:
        """Claim the folder for this run. If the main process cannot, every process raises its error."""
        problem = None
        try:
            if is_main_process():
                self._claim()
        except InputError as error:
            problem = error
        # Every process must stop, or the others would wait for the main one.
        problem = gather_from_all(problem)[0]
        if problem:
            self.__exit__()
            raise problem
        return self

    def __exit__(self, *_: object) -> None:
        """Release the folder. If training never began, also remove what claiming it made."""
        if not self._lock.is_locked:
            return
        self._lock.release()
        if not self._record.exists():
            Path(self._lock.lock_file).unlink(missing_ok=True)
            for folder in (self.checkpoints, *self._made_folders):
                with suppress(OSError):
                    folder.rmdir()

    def begin(self) -> None:
        """Record the run, which makes the folder one that can be resumed."""
        write_json(self._record, self._run)

    def last_checkpoint(self) -> str | None:
        """Return the latest checkpoint that can be resumed from, and warn of any later one."""
        names = [item.name for item in contents(self.checkpoints) if re.fullmatch(r"checkpoint-\d+", item.name)]
        for name in sorted(names, key=lambda name: int(name.removeprefix("checkpoint-")), reverse=True):
            if can_resume_from(self.checkpoints / name):
                return str(self.checkpoints / name)
            logger.warning(
                f"{self.checkpoints / name} is unfinished or damaged, so training resumes from an earlier point."
            )
        return None

    @contextmanager
    def results(self) -> Iterator[Path]:
        """Yield a folder to fill, the same on every process, which must all call this together.

        Only if the block finishes on all of them is its content moved into place, and are the checkpoints removed.
        """
        if not is_main_process():
            # The main process has made the folder, and sends its name.
            yield gather_from_all(self.path)[0]
            wait_for_all()
            return
        with atomic_files(self.path, last="config.json") as staging:
            gather_from_all(staging)
            yield staging
            wait_for_all()
        self._record.unlink()
        self._lock.release()
        shutil.rmtree(self.checkpoints)

    def _claim(self) -> None:
        """Lock the folder, and refuse it unless it is empty or holds this same run, unfinished, to resume."""
        if not self.checkpoints.is_dir():
            require_unused_folder(self.path)
        self._made_folders = [folder for folder in self.checkpoints.parents if not folder.exists()]
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"Another run is using {self.path}. Wait for it, or choose a new folder.") from None
        if not self._record.is_file():
            # A run that was killed before it wrote its record leaves only its lock.
            found = {*contents(self.path), *contents(self.checkpoints)}
            if found - {self.checkpoints, Path(self._lock.lock_file)}:
                require_unused_folder(self.path)
        elif not self._resume:
            require_unused_folder(self.path, "Pass --resume to finish the run in it, or choose a new folder.")
        else:
            self._require_same_run()

    def _require_same_run(self) -> None:
        """Refuse to resume a run that began with other data or settings, or whose record cannot be read."""
        try:
            earlier = ADDED_LATER | json.loads(self._record.read_text(encoding="utf-8"))
            version = int(earlier["format_version"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self._record} is damaged, so the run cannot resume. Choose a new folder.") from None
        require_known_format(version, FORMAT_VERSION, str(self._record))
        changed = [name for name in earlier if name != "format_version" and earlier[name] != self._run.get(name)]
        if changed:
            raise InputError(
                f"The run in {self.path} began with a different {', '.join(changed).replace('_', ' ')}. "
                "Repeat its command with --resume, or choose a new folder."
            )


def unfinished_run(path: PathLike) -> dict[str, Any]:
    """Return the record of the run in a folder, or an empty one. Entering the folder explains a damaged record."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(Path(path, "checkpoints", "run.json").read_bytes()))
    return {}
