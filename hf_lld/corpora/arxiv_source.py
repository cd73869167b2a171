"""Finding a local file of arXiv abstracts, or copying one from the Hub."""

import hashlib
import json
import logging
from itertools import islice
from pathlib import Path

from huggingface_hub import HfApi
from tqdm.auto import tqdm

from hf_lld.corpora.arxiv import HUB_MIRROR, read_abstracts
from hf_lld.corpora.sources import data_folder
from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike, atomic_path, cache_folder

logger = logging.getLogger(__name__)

_SNAPSHOT = "arxiv-metadata-oai-snapshot.json"
_LOCAL_NAMES = (_SNAPSHOT, "arxiv.jsonl", "arxiv/abstracts.jsonl")
_FIELDS = ("id", "categories", "abstract")
_ORIGIN = "the snapshot from kaggle.com/datasets/Cornell-University/arxiv"


def abstracts_file(source: PathLike | None, max_records: int | None) -> Path:
    """A JSON Lines file with the records of `source`: a file, a Hub dataset, or `None` for the default."""
    if source is None and (folder := data_folder()):
        for path in (folder / f"{name}{suffix}" for name in _LOCAL_NAMES for suffix in ("", ".gz")):
            if path.is_file():
                return path
        raise InputError(
            f"HF_LLD_DATA_DIR has no arXiv abstracts. Save {_ORIGIN} as {folder / _SNAPSHOT}, or name another source."
        )
    path = Path(source or HUB_MIRROR).expanduser()
    if path.is_file():
        return path
    if path.is_absolute() or path.exists() or path.suffix in (".json", ".jsonl", ".gz"):
        raise InputError(f"There is no file {path}. Give the arXiv snapshot, or the id of a Hub dataset.")
    return _copy_from_hub(path.as_posix(), max_records)


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _copy_from_hub(repo_id: str, max_records: int | None) -> Path:
    """Each split reads the records again, and gigabytes should cross the network only once."""
    folder = cache_folder() / "downloads" / repo_id.replace("/", "--") / str(max_records or "all")
    try:
        copy = folder / f"{HfApi().dataset_info(repo_id).sha}.jsonl"
        if not copy.is_file():
            _write_copy(repo_id, max_records, copy)
    except InputError:
        raise
    except Exception as error:  # The libraries raise many unrelated types for a missing name or network.
        if earlier := max(folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime, default=None):
            logger.warning(f"Cannot update {repo_id} ({type(error).__name__}), so an earlier copy is used.")
            return earlier
        raise InputError(
            f"Cannot copy {repo_id} from the Hub ({type(error).__name__}). Check the name, the connection and the "
            f"disk, or save {_ORIGIN} as FOLDER/{_SNAPSHOT} and set HF_LLD_DATA_DIR=FOLDER."
        ) from error
    return copy


def _write_copy(repo_id: str, max_records: int | None, copy: Path) -> None:
    records = islice(read_abstracts(repo_id), max_records)
    with atomic_path(copy) as partial, partial.open("w", encoding="utf-8") as file:
        for record in tqdm(records, desc=f"Copying {repo_id}", total=max_records, unit=" records", disable=None):
            file.write(json.dumps({name: record[name] for name in _FIELDS if name in record}) + "\n")
