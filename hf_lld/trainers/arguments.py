"""Stock `TrainingArguments` as our configs, and the settings that our configs add to them."""

import dataclasses

from transformers import TrainingArguments

from hf_lld.trainers.consensus_config import ConsensusConfig


def as_config(args: TrainingArguments | None, config_class: type[TrainingArguments]) -> TrainingArguments:
    """Return `args` if they are a `config_class`, and else a copy that has the defaults of that class's own fields."""
    if args is None:
        return config_class(output_dir="tmp_trainer")
    if isinstance(args, config_class):
        return args
    # A user's own subclass of the arguments keeps its class.
    copy_class = config_class if issubclass(config_class, type(args)) else type(args)
    # The constructor would run the arguments' set-up again, and lose attributes that the script added.
    config = object.__new__(copy_class)
    for field in dataclasses.fields(config_class):
        if field.default is not dataclasses.MISSING:
            vars(config)[field.name] = field.default
    vars(config).update(vars(args))
    return config


def method_settings(args: TrainingArguments) -> dict[str, object]:
    """Return the settings in `args` that our configs add to `TrainingArguments`."""
    stock = {field.name for field in dataclasses.fields(TrainingArguments)}
    ours = [field.name for field in dataclasses.fields(ConsensusConfig) if field.name not in stock]
    return {name: getattr(args, name) for name in ours if hasattr(args, name)}


def without_unused_guidance(settings: dict[str, object]) -> dict[str, object]:
    """Leave out those settings of the LLD term that have no effect, given the others."""
    unused = set()
    if not settings.get("guidance_weight"):
        unused |= {"noise_rate", *(name for name in settings if name.startswith("guidance_"))}
    if settings.get("guidance_threshold") is not None:
        unused.add("noise_rate")
    if settings.get("guidance_word_vectors"):
        unused.add("guidance_window")
    if settings.get("guidance_encoder"):
        unused |= {"guidance_window", "guidance_smoothing", "guidance_zipf_filter", "guidance_negative_weights"}
    return {name: value for name, value in settings.items() if name not in unused}
