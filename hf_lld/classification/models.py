"""Loading a classifier with its tokenizer."""

from typing import Any

import torch
from accelerate.utils import convert_outputs_to_fp32
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.distributed import loading_whole_models, process_device
from hf_lld.errors import InputError
from hf_lld.features.inference import set_weight_precision
from hf_lld.io.hub import explain_load_errors, require_body_weights
from hf_lld.precision import product_dtype
from hf_lld.wording import listed

BLANK_TOKENIZER_PIECES = 2

Classifier = tuple[PreTrainedModel, PreTrainedTokenizerBase]


def load_trained_classifier(name: str, model_class: Any = AutoModelForSequenceClassification) -> Classifier:
    """Load a model that can classify as it is: not one whose head would start at random."""
    (model, tokenizer), missing = load_classifier(name, model_class)
    if missing:
        raise InputError(
            f"{name} lacks the weights {listed(sorted(missing), 2)}, so it is not a trained classifier. "
            "Name a folder that `hf-lld train` wrote."
        )
    problem_type = model.config.problem_type
    if problem_type == "regression" or (model.config.num_labels < 2 and problem_type is None):
        raise InputError(f"{name} is a regression model. Use one that gives classes, tags or entities.")
    return model, tokenizer


def ready_to_predict(model: PreTrainedModel) -> PreTrainedModel:
    """Put a trained classifier on this process's device, in the precision that suits it. It must not be saved again.

    The head stays in float32, since logits in bfloat16 would have only two or three digits. So does a model that is
    not a body with a head, such as TextCNN.
    """
    device = torch.device(process_device())
    body = model.base_model
    dtype = torch.float32 if body is model else product_dtype(device)
    set_weight_precision(model, dtype, part=body)
    if dtype != torch.float32:
        body.forward = convert_outputs_to_fp32(torch.autocast(device.type, dtype)(body.forward))
    return model.to(device)


def load_classifier(name: str, model_class: Any, **options: object) -> tuple[Classifier, set[str]]:
    """Load a model and a tokenizer that is ready to pad and truncate. Also name the weights that were not stored."""
    with explain_load_errors(name), loading_whole_models():
        model, report = model_class.from_pretrained(name, output_loading_info=True, **options)
    untrained = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    require_body_weights(name, (key for key in untrained if key.startswith(f"{model.base_model_prefix}.")))
    tokenizer = load_tokenizer(name)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
    if model_class is not AutoModelForSequenceClassification:
        # A token's logits are looked up by its position.
        tokenizer.padding_side = "right"
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    if 0 < positions < tokenizer.model_max_length:
        # RoBERTa's family starts counting positions at 2.
        tokenizer.model_max_length = positions - 2
    return (model, tokenizer), set(report["missing_keys"])


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    """Load a model's tokenizer, and refuse a model that has none."""
    with explain_load_errors(name):
        tokenizer = AutoTokenizer.from_pretrained(name)
    # Without its files, transformers makes one that knows no word, and every text then looks the same.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + BLANK_TOKENIZER_PIECES:
        raise InputError(f"{name} has no tokenizer files. Add the model's own with tokenizer.save_pretrained.")
    return tokenizer
