"""InsertGNN's configuration."""

import copy
import os
from typing import NotRequired, Self, TypedDict

from transformers import PreTrainedConfig

from .evidence import EVIDENCE_SIZES, STATE_DEPTHS

FORMAT_VERSION = 2
STAGES = ("global", "local", "fusion")

ORDER_MODEL = "albert/albert-base-v2"
ORDER_OF_FOUR_SLOTS = {"order_model": ORDER_MODEL, "order_slots": 4, "order_margin": 100.0}

# The presets whose weights are in the package.
SHIPPED_PRESETS = ("fast", "accurate", "large")
PRESETS: dict[str, dict[str, object]] = {
    "fast": {"order_model": ORDER_MODEL},
    "accurate": {"language_model": "HuggingFaceTB/SmolLM2-360M", "state_size": 960, **ORDER_OF_FOUR_SLOTS},
    "large": {"language_model": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "state_size": 2048, **ORDER_OF_FOUR_SLOTS},
    # Section 5.1 of the paper.
    "paper": {
        "encoder": "sentence-transformers/bert-base-nli-stsb-mean-tokens",
        "embedding_size": 768,
        "language_model": None,
        "hidden_size": 4,
        "hidden_heads": 16,
        "output_heads": 4,
        "dropout": 0.5,
        "attention_dropout": 0.6,
        "bidirectional": False,
        "slot_loss": "binary",
        "format_version": 1,
    },
}


def is_local(model: str) -> bool:
    """Say whether a frozen model is named by a path and not by a Hub id. Its folder may have been moved since."""
    return os.path.exists(model) or os.path.isabs(model) or model.startswith(".") or model.count("/") > 1


class Result(TypedDict):
    """The accuracy on one set of questions, with its 95% interval."""

    name: str
    questions: int
    correct: int
    accuracy: float
    interval: list[float]
    language_model_alone: NotRequired[float]


class TrainingReport(TypedDict):
    """What a model was trained on, its results, and a digest of the weights that earned them."""

    data: str
    results: list[Result]
    weights: str


class InsertGNNConfig(PreTrainedConfig):
    """The configuration of an [`InsertGNNForSentenceInsertion`].

    Args:
        encoder: The frozen sentence-transformers model, as a Hub id or a folder.
        embedding_size: The width of its vectors.
        language_model: The frozen causal language model, or `None` to use sentence vectors alone.
        state_size: The width of its hidden states, or 0 to use only its probabilities.
        lookahead: How many tokens after each slot it reads.
        order_model: The frozen masked model that also reads the likeliest slots, or `None`.
        order_hidden_size: The width of its hidden states.
        order_slots: How many of the likeliest slots it reads at most.
        order_margin: How many nats behind the likeliest a slot may be, and still be read by it.
        hidden_size: The units of each attention head, convolution and MLP.
        hidden_layers: The hidden layers of each graph network, before its output layer.
        hidden_heads: Attention heads in a hidden layer, which are concatenated.
        output_heads: Attention heads in an output layer, which are averaged.
        dropout: The dropout rate before each graph layer.
        attention_dropout: The dropout rate of attention weights.
        negative_slope: The slope of the leaky ReLU.
        bidirectional: Whether attention also runs against the reading order, so that a slot hears what follows it.
        stages: Which of `"global"`, `"local"` and `"fusion"` to build. The last one built gives the answer.
        loss_weights: The paper's α, β and γ, for those three stages. The last stage built always has γ.
        slot_loss: `"softmax"` over a question's slots, or the paper's `"binary"` cross-entropy for each slot.
        state_penalty: The weight in the loss of the mean square of the weights that read the hidden states.
        temperature: What the logits are divided by, to calibrate the probabilities. The loss ignores it.
        fit_weights: What turns the evidence into `fit`. Without them, answers have none.
        language: The ISO 639 code of the training text's language. Answers on text in another carry a notice.
        training_report: The training data and measured results, for the model card.
        format_version: The layout of the saved model and of its inputs. Format 1 has no paragraph breaks, order
            model or `fit`, and its graph does not compare the sentence with the parts.

    Example:

    ```python
    >>> config = InsertGNNConfig.from_preset("paper", encoder="sentence-transformers/all-mpnet-base-v2")
    >>> model = InsertGNNForSentenceInsertion(config)
    ```
    """

    model_type = "hf_lld_insertgnn"

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    embedding_size: int = 384
    language_model: str | None = "HuggingFaceTB/SmolLM2-135M"
    state_size: int = 576
    lookahead: int = 16
    order_model: str | None = None
    order_hidden_size: int = 768
    order_slots: int = 2
    order_margin: float = 1.0
    hidden_size: int = 8
    hidden_layers: int = 1
    hidden_heads: int = 4
    output_heads: int = 2
    dropout: float = 0.2
    attention_dropout: float = 0.0
    negative_slope: float = 0.2
    bidirectional: bool = True
    stages: list[str] | tuple[str, ...] = STAGES
    loss_weights: list[float] | tuple[float, ...] = (0.2, 0.2, 1.0)
    slot_loss: str = "softmax"
    state_penalty: float = 0.015
    temperature: float = 1.0
    fit_weights: list[float] | None = None
    language: str = "en"
    training_report: TrainingReport | None = None
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: object) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This InsertGNN has format version {self.format_version}, and this hf_lld reads up to "
                f"{FORMAT_VERSION}: upgrade hf_lld."
            )
        if not set(self.stages) <= set(STAGES):
            raise ValueError(f"stages must be among {STAGES}, not {self.stages}.")
        self.stages = [stage for stage in STAGES if stage in self.stages]
        self.loss_weights = list(self.loss_weights)
        if self.language_model is None:
            self.state_size = 0
        if self.language_model is None or self.format_version == 1:
            self.order_model = None
        self._check_values()
        super().__post_init__(**kwargs)

    @property
    def evidence_size(self) -> int:
        return EVIDENCE_SIZES[self.format_version]

    @property
    def state_depths(self) -> int:
        """How many layers' states lie side by side in the features. Format 1 has their mean."""
        return 1 if self.format_version == 1 else len(STATE_DEPTHS)

    @property
    def order_size(self) -> int:
        return 0 if self.order_model is None else self.order_hidden_size

    def without_local_paths(self) -> Self:
        """Return a copy to show to others, in which a frozen model that is a folder has only the folder's name."""
        shown = copy.deepcopy(self)
        for setting in ("encoder", "language_model", "order_model"):
            model = getattr(self, setting)
            if model is not None and is_local(model):
                setattr(shown, setting, os.path.basename(os.path.abspath(model)))
        return shown

    def _check_values(self) -> None:
        if not self.stages and self.language_model is None:
            raise ValueError("A model without a language_model needs at least one of the stages.")
        if len(self.loss_weights) != len(STAGES) or min(self.loss_weights) < 0:
            raise ValueError(f"loss_weights must be three numbers, none negative, not {self.loss_weights}.")
        if self.slot_loss not in ("softmax", "binary"):
            raise ValueError(f'slot_loss must be "softmax" or "binary", not {self.slot_loss!r}.')
        sizes = ("embedding_size", "hidden_size", "hidden_heads", "output_heads")
        for name in (*sizes, "lookahead", "order_slots", "temperature"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)}.")
        for name in ("state_size", "hidden_layers", "state_penalty"):
            if getattr(self, name) < 0:
                raise ValueError(f"{name} cannot be negative, and it is {getattr(self, name)}.")
        for name in ("dropout", "attention_dropout"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1, not {getattr(self, name)}.")

    @classmethod
    def from_preset(cls, name: str, **changes: object) -> Self:
        """Return the settings of `"fast"`, `"accurate"`, `"large"` or `"paper"`, with any `changes`.

        Raises:
            ValueError: If there is no such preset.
        """
        if name not in PRESETS:
            raise ValueError(f"There is no preset {name!r}. Choose one of: {', '.join(PRESETS)}.")
        return cls(**{**PRESETS[name], **changes})
