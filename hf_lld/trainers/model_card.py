"""The part of a model card that says how noisy labels were handled."""

import re
from collections.abc import Mapping

from hf_lld.version import __version__

HEADING = "## Training on noisy labels"
LLD_PAPER = "*A Light Label Denoising Method with the Internal Data Guidance* (anonymous ACL submission)"


def with_section(card: str, section: str) -> str:
    """The card with `section` at its end, in place of the one from an earlier save."""
    return re.sub(rf"\n{HEADING}\n.*?(?=\n## |\Z)", "", card, flags=re.DOTALL) + section


def method_section(trainer_name: str, settings: Mapping[str, object]) -> str:
    """Markdown to append to a card."""
    lines = ["", HEADING, "", f"Trained with `{trainer_name}` of hf_lld {__version__}."]
    if settings.get("guidance_weight"):
        lines.append(f"The loss includes the pair term of {LLD_PAPER}.")
    lines += ["", *(f"- {name}: `{value}`" for name, value in settings.items())]
    lines += ["", "Scores against noisy labels can be too low or too high. Check the model on clean ones."]
    return "\n".join(lines) + "\n"
