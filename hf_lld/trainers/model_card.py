"""The part of a model card that says how noisy labels were handled."""

import dataclasses
from typing import Any

from transformers import TrainingArguments

from hf_lld.version import __version__

LLD_PAPER = "*A Light Label Denoising Method with the Internal Data Guidance* (anonymous ACL submission)"


def method_settings(args: Any) -> dict[str, Any]:
    """The settings that our configs add to `TrainingArguments`."""
    from hf_lld.trainers.consensus_config import ConsensusConfig

    stock = {field.name for field in dataclasses.fields(TrainingArguments)}
    ours = [field.name for field in dataclasses.fields(ConsensusConfig) if field.name not in stock]
    return {name: getattr(args, name) for name in ours if hasattr(args, name)}


def method_section(trainer_name: str, args: Any) -> str:
    """Markdown to append to a card."""
    lines = ["", "## Training on noisy labels", "", f"Trained with `{trainer_name}` of hf_lld {__version__}."]
    if getattr(args, "guidance_weight", 0):
        lines.append(f"The loss includes the pair term of {LLD_PAPER}.")
    lines += ["", *(f"- {name}: `{value}`" for name, value in method_settings(args).items())]
    lines += ["", "Scores measured against noisy labels understate the model's accuracy. Check it on clean ones."]
    return "\n".join(lines) + "\n"
