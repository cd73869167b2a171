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
    """Extend each row's embedding by the state of a model that has read all the row's texts together.

    Args:
        embeddings: A sentence encoder's vector for each row.
        data: The rows.
        reader: The instruction-tuned model. It sees the texts and the question, and no label.
        question: What it is asked about each row.
        device: Where it runs.

    Returns:
        A line for each row, with its two parts side by side, each centred and at unit length.
    """
    if len(embeddings) != len(data):
        raise InputError(f"{reader} gives no vectors for words. Name the encoder without it.")
    texts = data.columns
    # The model sees the columns' names, and ones like "sentence1" would tell it nothing.
    if len(texts) == 2 and all(_NUMBERED_COLUMN.fullmatch(name) for name in texts):
        texts = dict(zip(["First text", "Second text"], texts.values(), strict=True))
    states = decoder_states(texts, question, reader, device).astype(np.float32)
    # Each value is standardised, since a few of T5's dwarf the rest.
    states -= states.mean(axis=0)
    states /= states.std(axis=0).clip(1e-6)
    return np.hstack([centred_unit_vectors(embeddings, np.arange(len(data))), unit(states)])


def default_question(classes: Sequence[str]) -> str:
    """Word the question to ask about each pair when the user gave no instructions."""
    names = sorted(name.replace("_", " ") for name in classes)
    are_words = all(any(map(str.isalpha, name)) for name in names)
    if len(names) > MOST_NAMED_CLASSES or not are_words:
        return "How does the second text relate to the first?"
    return f"Which fits best: {', '.join(names[:-1])} or {names[-1]}?"
