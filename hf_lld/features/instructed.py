"""Vectors from a frozen instruction-tuned model of T5's kind, which reads a row's texts together with a question."""

import json
import logging
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from hf_lld.distributed import gather_from_all, loading_whole_models, process_device
from hf_lld.features.cache import SPEED_UP, cached_features, count_missing, is_quicker_in_full, model_identity
from hf_lld.features.encoder import TOKEN_BUDGETS, USUAL_TOKEN_BUDGET, token_batches
from hf_lld.io.hub import explain_load_errors, require_body_weights
from hf_lld.precision import product_dtype
from hf_lld.wording import counted

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

# The length that T5 was trained on. No more of a text is tokenized than could fill it.
MAX_TOKENS = 512
MAX_CHARACTERS = 4_096
# The time is estimated from Flan-T5-base in float32, on one core with AVX2.
CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MINUTE = 15_000
ROWS_PER_SAVE = 256


def decoder_states(texts: Mapping[str, Sequence[str]], question: str, name: str, device: str | None) -> np.ndarray:
    """Return for each row the last state of the decoder's first step, from which the model would begin its answer.

    The model reads the row's texts under their titles, and then the question. What the cache lacks is announced first.

    Raises:
        InputError: If the model cannot be loaded, or some of its weights are missing.
    """
    titled = ([f"{title}: {text[:MAX_CHARACTERS]}" for text in column] for title, column in texts.items())
    question = " ".join(question.split())[:MAX_CHARACTERS]
    prompts = [json.dumps([*row, question]) for row in zip(*titled, strict=True)]
    device = device or process_device()
    dtype, recipe = _quickest_precision(prompts, name, device)
    missing = count_missing(prompts, recipe)
    if missing:
        _announce(prompts, missing, question, name, dtype)
    loaded = cache(lambda: _load(name, device, dtype))

    def compute(chunk: list[str]) -> list[np.ndarray]:
        return list(_states(list(map(json.loads, chunk)), *loaded(), dtype)[:, None])

    return np.concatenate(cached_features(prompts, compute, recipe=recipe, chunk_size=ROWS_PER_SAVE))


def _announce(prompts: Sequence[str], missing: int, question: str, name: str, dtype: "torch.dtype") -> None:
    """Tell the user how long the model may take to read so many `missing` prompts."""
    import torch

    tokens = np.array(list(map(len, prompts))) / CHARACTERS_PER_TOKEN
    tokens_per_minute = TOKENS_PER_MINUTE if dtype == torch.float32 else SPEED_UP * TOKENS_PER_MINUTE
    minutes = int(np.ceil(missing * tokens.clip(max=MAX_TOKENS).mean() / tokens_per_minute))
    cut = f" Rows of over {MAX_TOKENS} tokens are shortened." if tokens.max() > MAX_TOKENS else ""
    logger.warning(
        f"Asking {name} about {counted(missing, 'pair')}: {question[:80]!r} (--instructions). That may take "
        f"{counted(minutes, 'minute')} on one CPU core, and is cached.{cut} To do without it, name an --encoder."
    )


def _quickest_precision(prompts: Sequence[str], name: str, device: str) -> tuple["torch.dtype", dict[str, str]]:
    """Choose one precision for all the prompts, and return it with the recipe under which their states are cached."""
    import torch

    with explain_load_errors(name):
        exact = {"kind": "first decoder states", "model": model_identity(name)}
    # T5 overflows in float16.
    dtype = product_dtype(device, fits_float16=False)
    # The machines of a launch may have different processors.
    if torch.float32 in gather_from_all(dtype):
        return torch.float32, exact
    rounded = {**exact, "precision": str(dtype)}
    return (torch.float32, exact) if is_quicker_in_full(prompts, exact, rounded) else (dtype, rounded)


def _load(name: str, device: str, dtype: "torch.dtype") -> tuple[Any, Any]:
    """Return the model, ready to multiply in `dtype`, and its tokenizer."""
    from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

    from hf_lld.features.inference import set_weight_precision

    with explain_load_errors(name), loading_whole_models():
        config = AutoConfig.from_pretrained(name)
        if getattr(config, "dense_act_fn", None) == "gelu_new":
            config.dense_act_fn = "gelu_pytorch_tanh"  # This is the same function, in one kernel.
        model, report = AutoModelForSeq2SeqLM.from_pretrained(
            name, config=config, dtype="float32", output_loading_info=True
        )
        require_body_weights(name, report["missing_keys"])
        set_weight_precision(model, dtype)
        return model.to(device), AutoTokenizer.from_pretrained(name)


def _states(prompts: Sequence[list[str]], model: Any, tokenizer: Any, dtype: "torch.dtype") -> np.ndarray:
    """Return the decoder's first state for each prompt, which is a list of its parts."""
    import torch

    from hf_lld.features.inference import inference_precision

    parts = (tokenizer(prompt, add_special_tokens=False, verbose=False)["input_ids"] for prompt in prompts)
    token_ids = [[*cut_to_fit(own, MAX_TOKENS - 1), tokenizer.eos_token_id] for own in parts]
    states = np.empty((len(prompts), model.config.hidden_size), dtype=np.float16)
    budget = TOKEN_BUDGETS.get(model.device.type, USUAL_TOKEN_BUDGET)
    for rows in token_batches(np.array(list(map(len, token_ids))), budget):
        batch = tokenizer.pad({"input_ids": [token_ids[row] for row in rows]}, return_tensors="pt").to(model.device)
        start = torch.full((len(rows), 1), model.config.decoder_start_token_id, device=model.device)
        with torch.inference_mode(), inference_precision(model.device, dtype):
            output = model(**batch, decoder_input_ids=start, use_cache=False, output_hidden_states=True)
        states[rows] = output.decoder_hidden_states[-1][:, 0].float().cpu().numpy()
    return states


def cut_to_fit(parts: Sequence[Sequence[int]], budget: int) -> list[int]:
    """Return the parts joined. If they exceed the budget, the longest lose their ends, so that none is crowded out."""
    totals = np.minimum.outer(np.arange(budget + 1), list(map(len, parts))).sum(axis=1)
    longest = np.flatnonzero(totals <= budget)[-1]
    return [token for part in parts for token in part[:longest]]
