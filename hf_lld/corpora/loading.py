"""`load_dataset`, and a `datasets` builder for each of the papers' corpora."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import ClassVar

import datasets
from datasets import BuilderConfig, DatasetDict
from nltk import Tree
from numpy.typing import ArrayLike

from hf_lld.corpora import arxiv
from hf_lld.corpora.folds import FOLDS, fold_rows
from hf_lld.corpora.sources import read_source, source_checksum
from hf_lld.errors import InputError
from hf_lld.insertion.text.files import parse_toefl
from hf_lld.io.decoding import decode
from hf_lld.io.storage import PathLike, cache_folder
from hf_lld.labels.noise import add_label_noise, require_noise_rate, require_seed

Record = Mapping[str, object]
# Not \S: some of the treebank's words hold a no-break space.
_WORD = r"[^() \t\r\n]+"
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """A builder whose cache is keyed by the content of its source, so that a changed file never gives old rows."""

    # Raise it whenever a builder's rows change.
    VERSION = datasets.Version("1.0.0")
    source_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, **options: object) -> None:
        options.setdefault("cache_dir", str(cache_folder() / "corpora"))
        identity = hashlib.sha256(self._source_identity().encode()).hexdigest()[:16]
        super().__init__(dataset_name=type(self).__name__.removesuffix("Builder").lower(), hash=identity, **options)

    def build(self) -> datasets.DatasetDict:
        """Download and prepare the corpus, unless it is in the cache."""
        try:
            self.download_and_prepare()
        except datasets.exceptions.DatasetGenerationError as error:
            if isinstance(error.__cause__, InputError | OSError):
                raise error.__cause__ from None
            raise
        return self.as_dataset()

    def _source_identity(self) -> str:
        return " ".join(map(source_checksum, self.source_files))

    def _read_splits(self) -> Mapping[str, Iterable[Record]]:
        """The rows of each split, in something that can be iterated more than once."""
        raise NotImplementedError

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        # `datasets` cannot hold an empty split, and would take a bare list of rows for a list of shards.
        generators = [
            datasets.SplitGenerator(name, {"read_records": records.__iter__})
            for name, records in self._read_splits().items()
            if any(records)
        ]
        if not generators:
            raise InputError(f"The source of {self.dataset_name} has no usable rows. Check the file and the options.")
        return generators

    def _generate_examples(self, read_records: Callable[[], Iterator[Record]]) -> Iterator[tuple[int, Record]]:
        yield from enumerate(read_records())


@dataclass
class FoldConfig(datasets.BuilderConfig):
    """The option of a cross-validated corpus: which tenth is the test set."""

    fold: int = 0


@dataclass
class TreebankConfig(datasets.BuilderConfig):
    """The option of the treebank: whether to train on phrases or on whole sentences."""

    phrases: bool = True


class ClassificationBuilder(CorpusBuilder):
    """A corpus with a text and a class in each row."""

    class_names: ClassVar[tuple[str, ...]] = ("negative", "positive")

    def _info(self) -> datasets.DatasetInfo:
        label = datasets.ClassLabel(names=list(self.class_names))
        return datasets.DatasetInfo(features=datasets.Features(text=datasets.Value("string"), label=label))


class TenFoldBuilder(ClassificationBuilder):
    """A file of `LABEL text` lines with no standard test set."""

    BUILDER_CONFIG_CLASS = FoldConfig

    def _read_splits(self) -> dict[str, list[Record]]:
        if self.config.fold not in range(FOLDS):
            raise InputError(f"The fold must be a whole number from 0 to {FOLDS - 1}, not {self.config.fold!r}.")
        (file,) = self.source_files
        texts = []
        labels = []
        for number, line in _numbered_lines(file):
            label, _, text = line.partition(" ")
            if label not in ("0", "1"):
                raise InputError(f"Line {number} of {file} does not start with 0 or 1. Restore the published file.")
            texts.append(text.strip())
            labels.append(int(label))
        splits = fold_rows(labels, int(self.config.fold))
        return {name: [{"text": texts[row], "label": labels[row]} for row in rows] for name, rows in splits.items()}


class MRBuilder(TenFoldBuilder):
    """Sentences from film reviews, negative or positive."""

    source_files = ("rt-polarity.all",)


class CRBuilder(TenFoldBuilder):
    """Sentences from product reviews, negative or positive."""

    source_files = ("custrev.all",)


class SubjBuilder(TenFoldBuilder):
    """Sentences about films, subjective or objective."""

    source_files = ("subj.all",)
    class_names = ("subjective", "objective")


class TreebankBuilder(ClassificationBuilder):
    """Trains on every distinct phrase or on whole sentences, and always evaluates on whole sentences."""

    BUILDER_CONFIG_CLASS = TreebankConfig
    source_files = ("sst/train.txt", "sst/dev.txt", "sst/test.txt")
    class_of_rating: ClassVar[dict[int, int]]

    def _read_splits(self) -> dict[str, list[Record]]:
        splits: dict[str, list[Record]] = {}
        for name, file in zip(("train", "validation", "test"), self.source_files, strict=True):
            if name == "train" and self.config.phrases:
                rated = list({text: rating for tree in _trees(file) for text, rating in tree}.items())
            else:
                rated = [tree[-1] for tree in _trees(file)]
            classes = self.class_of_rating
            splits[name] = [{"text": text, "label": classes[rating]} for text, rating in rated if rating in classes]
        return splits


class SST1Builder(TreebankBuilder):
    """The Stanford Sentiment Treebank, with its five grades of sentiment."""

    class_names = ("very negative", "negative", "neutral", "positive", "very positive")
    class_of_rating: ClassVar[dict[int, int]] = {rating: rating for rating in range(5)}


class SST2Builder(TreebankBuilder):
    """The Stanford Sentiment Treebank as negative or positive, without its neutral rows."""

    class_of_rating: ClassVar[dict[int, int]] = {0: 0, 1: 0, 3: 1, 4: 1}


def _numbered_lines(file: str) -> Iterator[tuple[int, str]]:
    content = read_source(file)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        # MR and Subj: their byte 0x85 is an ellipsis, which as Latin-1 would be a line break.
        text = content.decode("cp1252", "replace")
    return ((number, line.strip()) for number, line in enumerate(text.split("\n"), start=1) if line.strip())


def _trees(file: str) -> Iterator[list[tuple[str, int]]]:
    for number, line in _numbered_lines(file):
        try:
            yield tree_phrases(line)
        except ValueError as error:
            raise InputError(f"Line {number} of {file} is damaged. Restore the published file.") from error


def tree_phrases(line: str) -> list[tuple[str, int]]:
    """The text and rating of every node, children before their parent. A damaged tree raises `ValueError`."""
    return _phrases(Tree.fromstring(line, leaf_pattern=_WORD, read_leaf=_unescaped))


def _phrases(tree: Tree) -> list[tuple[str, int]]:
    if not tree or tree.label() not in list("01234"):
        raise ValueError("Each node needs words and a rating from 0 to 4.")
    inner = [phrase for child in tree if isinstance(child, Tree) for phrase in _phrases(child)]
    return [*inner, (" ".join(tree.leaves()), int(tree.label()))]


def _unescaped(word: str) -> str:
    return _BRACKETS.get(word) or word.replace("\\/", "/").replace("\\*", "*")


@dataclass
class ArxivConfig(datasets.BuilderConfig):
    """The options of the arXiv questions, which `load_dataset` describes."""

    source: PathLike | None = None
    categories: Sequence[str] = arxiv.PAPER_CATEGORIES
    questions_per_abstract: int = 4
    max_records: int | None = None
    seed: int = 0


class ToeflBuilder(CorpusBuilder):
    """TOEFL's questions on where a sentence belongs. They are only a test set."""

    source_files = ("toefl.txt",)

    def _info(self) -> datasets.DatasetInfo:
        return _text_columns("context", "sentence", "answer")

    def _read_splits(self) -> dict[str, list[Record]]:
        (file,) = self.source_files
        return {"test": [question.to_record() for question in parse_toefl(decode(read_source(file), file))]}


class ArxivBuilder(CorpusBuilder):
    """Questions that are made by taking a sentence out of an arXiv abstract."""

    BUILDER_CONFIG_CLASS = ArxivConfig

    def __init__(self, source: PathLike | None = None, max_records: int | None = None, **options: object) -> None:
        if max_records is not None and max_records < 1:
            raise InputError(f"max_records must be at least 1, not {max_records}.")
        self.file = arxiv.abstracts_file(source, max_records)
        super().__init__(max_records=max_records, **options)

    def _source_identity(self) -> str:
        return arxiv.file_checksum(self.file)

    def _info(self) -> datasets.DatasetInfo:
        return _text_columns("context", "sentence", "answer", "abstract_id")

    def _read_splits(self) -> dict[str, "_ArxivSplit"]:
        return {split: _ArxivSplit(self.file, split, self.config) for split in arxiv.SPLIT_ENDS}


@dataclass
class _ArxivSplit:
    """Streams its questions, since the whole snapshot's would not fit in memory."""

    file: Path
    split: str
    config: ArxivConfig

    def __iter__(self) -> Iterator[Record]:
        categories = self.config.categories
        categories = [categories] if isinstance(categories, str) else categories
        for question in arxiv.arxiv_questions(
            islice(arxiv.read_abstracts(self.file), self.config.max_records),
            split=self.split,
            categories=None if "all" in categories else categories,
            questions_per_abstract=self.config.questions_per_abstract,
            seed=self.config.seed,
        ):
            yield {**question.to_record(), "abstract_id": question.source}


def _text_columns(*names: str) -> datasets.DatasetInfo:
    return datasets.DatasetInfo(features=datasets.Features(dict.fromkeys(names, datasets.Value("string"))))


BUILDERS: dict[str, type[CorpusBuilder]] = {
    "mr": MRBuilder,
    "cr": CRBuilder,
    "subj": SubjBuilder,
    "sst1": SST1Builder,
    "sst2": SST2Builder,
    "toefl": ToeflBuilder,
    "arxiv": ArxivBuilder,
}


def load_dataset(
    name: str,
    noise_rate: float = 0.0,
    seed: int = 0,
    fold: int | None = None,
    *,
    transition: ArrayLike | None = None,
    **options: object,
) -> DatasetDict:
    """Load one of the papers' corpora. Its files are downloaded once, or read from the folder `HF_LLD_DATA_DIR`.

    Args:
        name: `"mr"`, `"cr"`, `"subj"`, `"sst1"` or `"sst2"` for classification; `"toefl"` or `"arxiv"` for insertion.
        noise_rate: The probability that a training or validation label moves to another class. Test labels stay clean.
        seed: Fixes the noise, and arXiv's questions. It does not change the folds.
        fold: For MR, CR and Subj: which tenth, from 0 to 9, is the test set. By default 0.
        transition: Noise by class instead: `transition[i][j]` is the probability that class `i` is given label `j`.
        **options: The corpus's own options. SST has the first, and arXiv the others.
            - `phrases`: Whether to train on every distinct phrase, as the paper does (the default), or on sentences.
            - `source`: The official snapshot, another JSON Lines file or a Hub dataset. By default a Hub mirror.
            - `categories`: The primary categories or whole archives to keep. By default the paper's.
            - `questions_per_abstract`: How many questions to make from an abstract. By default 4.
            - `max_records`: How many records to read from the start of the source. By default all.

    Returns:
        A `DatasetDict` with `train`, `validation` and `test` (TOEFL has only `test`). The columns are `text`, `label`
        and `clean_label` for classification, or `context`, `sentence` and `answer` for insertion. arXiv's rows also
        have an `abstract_id`.

    Raises:
        InputError: If there is no such corpus, an argument is out of range or is not for this corpus, or its files
            are damaged or cannot be downloaded.

    Example:

    ```python
    >>> load_dataset("mr", noise_rate=0.3, seed=1, fold=3).num_rows
    {'train': 8636, 'validation': 960, 'test': 1066}
    ```
    """
    builder = BUILDERS.get(str(name).lower().replace("-", ""))
    if builder is None:
        raise InputError(f"There is no corpus called {name!r}. Choose one of {', '.join(BUILDERS)}.")
    require_noise_rate(noise_rate)
    require_seed(seed)
    has_classes = issubclass(builder, ClassificationBuilder)
    if not has_classes and (noise_rate or transition is not None):
        raise InputError(f"{name} has no class labels to flip. Leave out noise_rate and transition.")
    corpus = builder(**_builder_options(name, builder, {"fold": fold or None, **options}, seed)).build()
    return add_label_noise(corpus, noise_rate, transition=transition, seed=seed) if has_classes else corpus


def _builder_options(
    name: str, builder: type[CorpusBuilder], options: dict[str, object], seed: int
) -> dict[str, object]:
    known = {field.name for field in fields(builder.BUILDER_CONFIG_CLASS)}
    known -= {field.name for field in fields(BuilderConfig)}
    given = {option: value for option, value in options.items() if value is not None}
    if unknown := sorted(set(given) - known):
        raise InputError(f"{name} has no option {unknown[0]!r}. Its own options: {', '.join(sorted(known)) or 'none'}.")
    return {**given, "seed": seed} if "seed" in known else given
