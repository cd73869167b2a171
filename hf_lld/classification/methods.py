"""The ways to train on noisy labels. Light to import, so that the command line can list them."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from hf_lld.trainers.model_card import LLD_PAPER

if TYPE_CHECKING:
    from hf_lld.trainers.base import NoisyLabelTrainer


@dataclass(frozen=True)
class Method:
    """A trainer's import path, a sentence for the model card, and whether it audits and has settings of its own."""

    trainer_path: str
    description: str
    audits: bool = False
    has_settings: bool = True

    @property
    def trainer(self) -> type["NoisyLabelTrainer"]:
        return resolve_name(self.trainer_path)


METHODS = {
    "consensus": Method(
        "hf_lld:ConsensusTrainer",
        "Each label was judged by all the other rows, and the model was trained on those judgements.",
        audits=True,
    ),
    "lld": Method("hf_lld:LLDTrainer", f"The loss included the pair term of {LLD_PAPER}."),
    "plain": Method(
        "hf_lld.trainers.base:NoisyLabelTrainer",
        "It was trained with plain cross-entropy on the labels as given.",
        has_settings=False,
    ),
}
