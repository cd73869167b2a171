"""Every baseline, by name."""

from hf_lld.errors import InputError
from hf_lld.insertion.configuration_insertgnn import InsertGNNConfig
from hf_lld.reproduce.baselines.coherence import CoherenceBaseline
from hf_lld.reproduce.baselines.heads import AlteredHeadBaseline, PlainHeadBaseline
from hf_lld.reproduce.baselines.interface import Baseline
from hf_lld.reproduce.baselines.language_model_alone import LanguageModelBaseline
from hf_lld.reproduce.baselines.topological import TopologicalSortBaseline

COHERENCE_METHODS = ("pav", "ssv", "msv")
BACKBONES = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
}
HEADS = {"p": PlainHeadBaseline, "a": AlteredHeadBaseline}
BASELINES = (
    *COHERENCE_METHODS,
    "topological",
    *(f"{backbone}-{head}" for backbone in BACKBONES for head in HEADS),
    "language-model",
)


def make_baseline(name: str, *, model: str | None = None, seed: int = 1234) -> Baseline:
    """Build one of `BASELINES`.

    Args:
        name: Such as `"pav"`, `"topological"`, `"roberta-a"` or `"language-model"`.
        model: A frozen model to use in place of the method's usual one.
        seed: Fixes a supervised method's first weights.

    Example:

    ```python
    >>> scores = make_baseline("topological").fit(train, validation).scores(test)
    ```
    """
    if name not in BASELINES:
        raise InputError(f"There is no baseline {name!r}. Choose one of: {', '.join(BASELINES)}.")
    if name in COHERENCE_METHODS:
        return CoherenceBaseline(name, model or InsertGNNConfig.encoder)
    if name == "topological":
        return TopologicalSortBaseline(model or InsertGNNConfig.encoder, seed)
    if name == "language-model":
        return LanguageModelBaseline(model or str(InsertGNNConfig.language_model))
    backbone, _, head = name.partition("-")
    return HEADS[head](model or BACKBONES[backbone], seed)
