"""`load_dataset` for the papers' corpora."""

from dataclasses import fields

from datasets import BuilderConfig, DatasetDict
from numpy.typing import ArrayLike

from hf_lld.corpora.builder import CorpusBuilder
from hf_lld.corpora.classification import (
    ClassificationBuilder,
    CRBuilder,
    MRBuilder,
    SST1Builder,
    SST2Builder,
    SubjBuilder,
)
from hf_lld.corpora.insertion import ArxivBuilder, ToeflBuilder
from hf_lld.errors import InputError
from hf_lld.labels.noise import add_label_noise, require_noise_rate, require_seed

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
        phrases: For SST: whether to train on every distinct phrase, as the paper does (the default), or on sentences.
        source: For arXiv: the official snapshot, another JSON Lines file or a Hub dataset. By default a Hub mirror.
        categories: For arXiv: the primary categories or whole archives to keep. By default the paper's.
        questions_per_abstract: For arXiv: how many questions to make from an abstract. By default 4.
        max_records: For arXiv: read only this many records from the start of the source.

    Returns:
        `train`, `validation` and `test` (TOEFL has only `test`), with the columns `text`, `label` and
        `clean_label` for classification, or `context`, `sentence` and `answer` for insertion.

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
