"""Settings of the LLD method."""

from dataclasses import dataclass, field
from typing import TypeVar

from transformers import TrainingArguments

from hf_lld.errors import InputError
from hf_lld.guidance import PairLoss, threshold_for_noise_rate

T = TypeVar("T")


def setting(default: T, help: str) -> T:
    """Declare a field of a config, with the help text that `HfArgumentParser` shows."""
    return field(default=default, metadata={"help": help})


@dataclass
class LLDConfig(TrainingArguments):
    """`TrainingArguments` with the settings of [`LLDTrainer`]. No inherited default is changed.

    Eq. 5 exactly as the paper prints it is
    `guidance_reading="masked", guidance_reduction="sum", guidance_weight=1.0`.
    """

    guidance_weight: float = setting(1.0, "The weight of the pair term. 0 gives plain training.")
    guidance_reading: str = setting(
        "masked", "Pairs at or under the threshold are left out ('masked') or aimed at similarity 0 ('zeroed')."
    )
    guidance_reduction: str = setting(
        "mean", "Divide the sum over pairs by the batch size ('sum', the paper's balance) or by its square ('mean')."
    )
    noise_rate: float = setting(0.2, "The share of labels you believe wrong. It only picks the paper's threshold.")
    guidance_threshold: float | None = setting(None, "The threshold β itself, in place of the one for noise_rate.")
    guidance_window: int = setting(2, "How many neighbours on each side count as a word's context.")
    guidance_smoothing: float = setting(0.1, "The smoothing α of the class word weights.")
    guidance_zipf_filter: bool = setting(True, "Whether words that stray from Zipf's law lose their weight.")
    guidance_negative_weights: bool = setting(False, "Whether negative word weights are kept, not set to 0.")
    guidance_word_vectors: str | None = setting(
        None, "A word2vec or GloVe file, or a Hub model, whose word vectors replace PPMI: the paper's LLD-DW."
    )
    guidance_encoder: str | None = setting(
        None, "A sentence-transformers model whose cosines replace the paper's text similarity."
    )

    def __post_init__(self) -> None:
        if not self.guidance_weight >= 0:
            raise InputError(f"guidance_weight must be 0 or more; got {self.guidance_weight}.")
        if self.guidance_window < 1:
            raise InputError(f"guidance_window must be at least 1; got {self.guidance_window}.")
        if not self.guidance_smoothing > 0:
            raise InputError(f"guidance_smoothing must be above 0; got {self.guidance_smoothing}.")
        if self.guidance_word_vectors and self.guidance_encoder:
            raise InputError("guidance_word_vectors and guidance_encoder are two sources of similarity. Give one.")
        # Building it checks the remaining settings.
        pair_loss_for(self)
        super().__post_init__()


def pair_loss_for(config: LLDConfig) -> PairLoss:
    """Build the pair loss that a config describes, which also checks those settings."""
    threshold = threshold_for_noise_rate(config.noise_rate)
    if config.guidance_threshold is not None:
        threshold = config.guidance_threshold
    return PairLoss(threshold, config.guidance_reading, config.guidance_reduction)
