"""Settings of the consensus method."""

from dataclasses import dataclass

from hf_lld.audit.options import AUTO, Expectations
from hf_lld.errors import InputError
from hf_lld.trainers.lld_config import LLDConfig, setting


@dataclass
class ConsensusConfig(LLDConfig):
    """[`LLDConfig`] with the settings of [`ConsensusTrainer`].

    One inherited default differs: `guidance_weight` is 0, so the LLD pair term is added only on request.
    """

    guidance_weight: float = setting(0.0, "The weight of the LLD pair term. 0 leaves it out.")
    encoder: str | None = setting(
        AUTO, "The audit's frozen sentence encoder. 'auto' follows the texts' language; None judges by words alone."
    )
    errors: str = setting(
        "any",
        "When to correct errors that follow a pattern. 'any' waits until the pattern is confirmed, 'guess' corrects "
        "it unchecked, and 'random' corrects only random errors.",
    )
    class_shares: dict | str | None = setting(
        None, "The classes' true shares, if known: 'equal', a dict by class, or numbers in the order of the class ids."
    )
    second_opinion: str | None = setting(None, "A column of the training set with a second opinion on each row.")
    final_audit_weight: float = setting(
        0.5,
        "The audit's share in each row's target at the last step. It falls from 1, and the rest comes from the "
        "model's own judgement of the row. It stays at 1 if the audit has reviews that follow its queue, a second "
        "opinion or several annotators.",
    )
    head_start: bool = setting(True, "Whether to first fit a pretrained model's last layer to the audit.")
    instructions: str | None = setting(None, "The labelling task, or a file with it, for the model that reads pairs.")
    audit_eval_dataset: bool = setting(True, "Whether evaluation also logs scores against audited validation labels.")

    def __post_init__(self) -> None:
        # A command line has no other way to say None.
        if str(self.encoder).lower() == "none":
            self.encoder = None
        if not 0 <= self.final_audit_weight <= 1:
            raise InputError(f"final_audit_weight must be from 0 to 1; got {self.final_audit_weight}.")
        # Building these checks them.
        Expectations(self.errors, self.class_shares, self.instructions)
        super().__post_init__()
