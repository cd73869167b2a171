"""What can be run, and what a grid holds. Light to import, so that the command line can list the choices."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_lld.classification.recipe import TEXTCNN
from hf_lld.corpora.folds import FOLDS
from hf_lld.errors import InputError

CORPORA = ("mr", "cr", "subj", "sst1", "sst2")
# SST without its phrases, which are 11 to 19 times as many rows.
SENTENCES_ONLY = ("sst1-sentences", "sst2-sentences")
NAMED_DATASETS = (*CORPORA, *SENTENCES_ONLY)
CROSS_VALIDATED = ("mr", "cr", "subj")
BERT = "google-bert/bert-base-uncased"
LLD_METHODS = (
    "plain",
    "cleanlab",
    "r-drop",
    "gce",
    "lld-dw",
    "lld-printed",
    "lld-zeroed",
    "lld",
    "consensus-no-encoder",
    "consensus",
)

UNTRAINED_METHODS = ("pav", "ssv", "msv", "language-model", "shipped-fast", "shipped-accurate")
HEADS = tuple(f"{backbone}-{head}" for backbone in ("bert", "distilbert", "roberta") for head in "pa")
GRAPHS = ("insertgnn", "insertgnn-two-way", "evidence")
INSERTION_METHODS = (*UNTRAINED_METHODS, *HEADS, "topological", *GRAPHS)
INSERTION_CORPORA = ("toefl", "arxiv")


@dataclass(frozen=True)
class LLDGrid:
    """Every combination of these is a run. The flags of `hf-lld reproduce lld` describe them."""

    datasets: Sequence[str] = CORPORA
    models: Sequence[str] = (TEXTCNN,)
    methods: Sequence[str] = LLD_METHODS
    noise_rates: Sequence[float] = (0.0, 0.2, 0.4)
    folds: int = 1
    seeds: int = 3
    epochs: float | None = None
    learning_rate: float | None = None
    train_rows: int | None = None
    word_vectors: str | None = None

    def __post_init__(self) -> None:
        _require_at_least(self, folds=1, seeds=1, train_rows=20)
        if self.folds > FOLDS:
            raise InputError(f"--folds must be at most {FOLDS}; got {self.folds}.")
        if outside := [rate for rate in self.noise_rates if not 0 <= rate < 1]:
            raise InputError(f"--noise-rates are shares from 0 to below 1, such as 0.4; got {outside[0]:g}.")


@dataclass(frozen=True)
class InsertionGrid:
    """The flags of `hf-lld reproduce insertion` describe these."""

    datasets: Sequence[str] = INSERTION_CORPORA
    models: Sequence[str] = ()
    methods: Sequence[str] = INSERTION_METHODS
    encoder: str | None = None
    folds: int = 1
    seeds: int = 20
    arxiv: str | None = None
    arxiv_questions: int = 300

    def __post_init__(self) -> None:
        _require_at_least(self, folds=1, seeds=1, arxiv_questions=20)


PAPER_LLD = {"models": (TEXTCNN, BERT), "noise_rates": (0.0, 0.1, 0.2, 0.3, 0.4), "folds": FOLDS, "seeds": 5}
PAPER_INSERTION = {"encoder": "sentence-transformers/bert-base-nli-stsb-mean-tokens", "arxiv_questions": 5369}


def paper_corpus(dataset: str) -> str:
    """Return the corpus that one of the grid's datasets comes from, such as `sst1` for `sst1-sentences`."""
    return dataset.removesuffix("-sentences")


def _require_at_least(grid: object, **floors: int) -> None:
    for name, floor in floors.items():
        value = getattr(grid, name)
        if value is not None and value < floor:
            raise InputError(f"--{name.replace('_', '-')} must be at least {floor}; got {value}.")
