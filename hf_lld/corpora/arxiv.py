"""arXiv abstracts, from a file or the Hub, and insertion questions from them as in Wu and Bai (2021), section 2.2."""

import gzip
import hashlib
import json
import logging
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from huggingface_hub import HfApi
from tqdm.auto import tqdm

from hf_lld.corpora.sources import data_folder
from hf_lld.errors import InputError
from hf_lld.insertion.text.prose_questions import SLOTS, source_fraction, take_out
from hf_lld.insertion.text.questions import Question
from hf_lld.insertion.text.sentences import plain_text, split_sentences
from hf_lld.io.storage import PathLike, atomic_path, cache_folder

logger = logging.getLogger(__name__)

# The topics of the paper's table 2.
PAPER_CATEGORIES = ("astro-ph", "cs.CV", "cs.CR", "econ", "gr-qc", "hep-th", "cs.IT", "cs.NI", "quant-ph")
MIN_SENTENCES = 5
# The paper says 300 words, but its abstracts average 121.
MIN_CHARACTERS = 300
FORMULA_OR_MARKER = re.compile(r"[$\\^_{}=■]|\[\s*[A-Z]\s*\]")
SPLIT_ENDS = {"train": 0.9, "validation": 0.95, "test": 1.0}
HUB_MIRROR = "librarian-bots/arxiv-metadata-snapshot"
_SNAPSHOT = "arxiv-metadata-oai-snapshot.json"
_LOCAL_NAMES = (_SNAPSHOT, "arxiv.jsonl", "arxiv/abstracts.jsonl")
_FIELDS = ("id", "categories", "abstract")
_ORIGIN = "the snapshot from kaggle.com/datasets/Cornell-University/arxiv"


def read_abstracts(source: PathLike = HUB_MIRROR) -> Iterator[Mapping[str, str]]:
    """Stream records from the official snapshot, another JSON Lines file (either may be gzipped) or a Hub dataset."""
    path = Path(source)
    if not path.is_file():
        if path.suffix in (".json", ".jsonl", ".gz"):
            raise InputError(f"There is no file {path}. Give the arXiv snapshot, or the id of a Hub dataset.")
        from datasets import load_dataset

        yield from load_dataset(str(source), split="train", streaming=True)
        return
    number = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            for line in lines:
                number += 1
                if line.strip():
                    yield json.loads(line)
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged near line {number} ({error}). Download it again.") from None


def arxiv_questions(
    records: Iterable[Mapping[str, str]],
    *,
    split: str | None = None,
    categories: Sequence[str] | None = PAPER_CATEGORIES,
    questions_per_abstract: int = 4,
    seed: int = 0,
) -> Iterator[Question]:
    """Take a random sentence out of each suitable abstract, and offer its place among three others.

    Args:
        records: Mappings with `id`, `categories` (separated by spaces, the primary one first) and `abstract`.
        split: `"train"` (90% of abstracts), `"validation"`, `"test"` (5% each), or `None` for all.
        categories: Primary categories or whole archives to keep, or `None` for all.
        questions_per_abstract: Each has different slots or a different sentence; a short abstract may allow fewer.
        seed: Fixes the questions. The splits depend on the abstracts' ids alone.

    Yields:
        Questions whose `source` is the abstract's id. Their answers take turns, so they are balanced.
    """
    if split is not None and split not in SPLIT_ENDS:
        raise InputError(f"There is no split {split!r}. Choose one of: {', '.join(SPLIT_ENDS)}.")
    if questions_per_abstract < 1:
        raise InputError(f"questions_per_abstract must be at least 1, not {questions_per_abstract}.")
    made = 0
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Mapping) or not {"id", "categories", "abstract"} <= record.keys():
            raise InputError(f'arXiv record {number} needs the fields "id", "categories" and "abstract".')
        source = str(record["id"])
        if not _in_categories(record["categories"], categories) or split not in (None, _split_of(source)):
            continue
        abstract = plain_text(record["abstract"] or "")
        if len(abstract) < MIN_CHARACTERS or FORMULA_OR_MARKER.search(abstract):
            continue
        if len(sentences := split_sentences(abstract)) < MIN_SENTENCES:
            continue
        generator = random.Random(f"{seed} {source}")
        for question in _draw(sentences, source, questions_per_abstract, made, generator):
            made += 1
            yield question


def _split_of(source: str) -> str:
    fraction = source_fraction(source)
    return next(split for split, end in SPLIT_ENDS.items() if fraction < end)


def _in_categories(listed: str | Sequence[str] | None, wanted: Sequence[str] | None) -> bool:
    names = listed.split() if isinstance(listed, str) else listed or []
    return wanted is None or any(name in wanted or name.partition(".")[0] in wanted for name in names[:1])


def _draw(sentences: list[str], source: str, count: int, first_answer: int, generator: random.Random) -> list[Question]:
    questions: list[Question] = []
    for _ in range(20 * count):
        # The slots are drawn before the answer, so their positions say nothing about it.
        slots = sorted(generator.sample(range(len(sentences)), SLOTS))
        question = take_out(sentences, slots[(first_answer + len(questions)) % SLOTS], slots, source)
        if question not in questions:
            questions.append(question)
        if len(questions) == count:
            break
    return questions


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
    """Return the SHA-256 hash of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _copy_from_hub(repo_id: str, max_records: int | None) -> Path:
    """Each split reads the records again, and gigabytes should cross the network only once."""
    folder = cache_folder() / "downloads" / repo_id.replace("/", "--") / str(max_records or "all")
    try:
        copy = folder / f"{HfApi().dataset_info(repo_id).sha}.jsonl"
        if not copy.is_file():
            records = islice(read_abstracts(repo_id), max_records)
            with atomic_path(copy) as partial, partial.open("w", encoding="utf-8") as file:
                for record in tqdm(records, f"Copying {repo_id}", max_records, unit=" records", disable=None):
                    file.write(json.dumps({name: record[name] for name in _FIELDS if name in record}) + "\n")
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
