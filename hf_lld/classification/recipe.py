"""How to fine-tune a classifier. Light to import, so that the command line can show its choices and defaults."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from hf_lld.audit.options import AUTO
from hf_lld.errors import InputError
from hf_lld.wording import LLD_PAPER

if TYPE_CHECKING:
    from hf_lld.trainers.base import NoisyLabelTrainer

TEXTCNN = "textcnn"
METRICS = ("accuracy", "macro_f1")


@dataclass(frozen=True)
class Method:
    """A trainer's import path, a sentence for the model card, and whether it audits and has settings of its own."""

    trainer_path: str
    description: str
    audits: bool = False
    has_settings: bool = True

    @property
    def trainer(self) -> type["NoisyLabelTrainer"]:
        """The trainer's class, which is imported only now."""
        return resolve_name(self.trainer_path)


METHODS = {
    "consensus": Method(
        "hf_lld:ConsensusTrainer",
        "An audit checked each label against the other rows, and the model was trained on the audited labels.",
        audits=True,
    ),
    "lld": Method("hf_lld:LLDTrainer", f"The loss included the pair term of {LLD_PAPER}."),
    "plain": Method(
        "hf_lld.trainers.base:NoisyLabelTrainer",
        "It was trained with plain cross-entropy on the labels as given.",
        has_settings=False,
    ),
}


@dataclass(frozen=True)
class Recipe:
    """A model, a method and their settings. An unfinished run records these fields by name.

    Args:
        model: A Hub id, a folder, `"textcnn"`, or `"auto"` for a small model of the texts' language.
        method: One of `METHODS`.
        epochs: By default 3 for a transformer and 10 for TextCNN. Tags and entities get more if the rows are few.
        batch_size: Rows a step on each device. By default 32, 16 for under 2,000 rows, and Kim's 50 for TextCNN.
        learning_rate: By default 5e-5 under 50M parameters, 2e-5 above, and Kim's 1.0 for TextCNN. Entities get
            twice that, and tags four times.
        max_length: Longer texts are cut to this many tokens. By default, to the model's own limit.
        word_vectors: Where TextCNN's word vectors start from.
        preprocessing: Which of Kim's two ways TextCNN splits text in.
        seed: Fixes the validation split, the initial weights and the order of rows.
        metric: Which of `METRICS` picks the checkpoint. For tags and entities, the first means their overall F1.
        settings: Further fields of the method's config.
    """

    model: str = AUTO
    method: str = "consensus"
    epochs: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    max_length: int | None = None
    word_vectors: str | None = None
    preprocessing: Literal["standard", "sst"] = "standard"
    seed: int = 42
    metric: str = METRICS[0]
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"The method must be one of {', '.join(METHODS)}; got {self.method!r}.")
        for name in ("epochs", "batch_size", "learning_rate", "max_length"):
            value = getattr(self, name)
            if value is not None and not 0 < value < float("inf"):
                raise InputError(f"--{name.replace('_', '-')} must be above 0; got {value}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}; got {self.seed}.")
        method = METHODS[self.method]
        if self.settings and not method.has_settings:
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in self.settings)
            raise InputError(f"{flags} would do nothing with --method {self.method}. Use --method lld.")
        if method.audits and "noise_rate" in self.settings and not self.settings.get("guidance_weight"):
            raise InputError(
                "--noise-rate is for the LLD term. The consensus method estimates the noise itself, so leave it out."
            )
