"""Evidence on how a row's texts relate, which a sentence encoder does not see."""

import re
from collections.abc import Sequence

import numpy as np

from hf_lld.audit.evidence.space import centred_unit_vectors, unit
from hf_lld.errors import InputError
from hf_lld.features.instructed import decoder_states
from hf_lld.labels.texts import LabelledTexts

MOST_NAMED_CLASSES = 10
_NUMBERED_COLUMN = re.compile(r"(text|sentence)[\W_]*(\d|a|b|pair)?", re.IGNORECASE)


def with_pair_vectors(
    embeddings: np.ndarray, data: LabelledTexts, reader: str, question: str, device: str | None
) -> np.ndarray:
    """Put the `reader`'s states beside the embeddings, both at unit length. It sees the `question`, and no label."""
    if len(embeddings) != len(data):
        raise InputError(f"{reader} gives no vectors for words. Name the encoder without it.")
    texts = data.columns
    if len(texts) == 2 and all(map(_NUMBERED_COLUMN.fullmatch, texts)):
        texts = dict(zip(["First text", "Second text"], texts.values(), strict=True))
    states = decoder_states(texts, question, reader, device).astype(np.float32)
    # Standardised, since a few of T5's values dwarf the rest.
    states -= states.mean(axis=0)
    states /= states.std(axis=0).clip(1e-6)
    return np.hstack([centred_unit_vectors(embeddings, np.arange(len(data))), unit(states)])


def default_question(classes: Sequence[str]) -> str:
    """Word the question to ask about each pair when the user gave no instructions."""
    names = sorted(name.replace("_", " ") for name in classes)
    if len(names) > MOST_NAMED_CLASSES or not all(any(map(str.isalpha, name)) for name in names):
        return "How does the second text relate to the first?"
    return f"Which fits best: {', '.join(names[:-1])} or {names[-1]}?"
