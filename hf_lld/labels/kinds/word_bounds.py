"""Split texts into words, and give the start and end of each in characters."""

import re
from collections.abc import Sequence

import numpy as np

from hf_lld.labels.cells import mostly, parsed, sample_of

# Chinese and Japanese have no spaces, and are tagged by the character. Combining marks belong to their word.
_LETTER = r"[^\s!-/:-@\[-^`{-~¡«»¿\u2010-\u2027\u3000-\u9fff\uff00-\uff65]"
_WORD = re.compile(rf"https?://\S+|['’]s\b|[@#]?{_LETTER}+(?:(?:[-.&]|['’](?!s\b)|,(?=\d{{3}})){_LETTER}+)*|\S")
_BEFORE_PUNCTUATION = re.compile(r"(.)[,.!?](?!\S)")


def word_bounds(texts: Sequence[str]) -> list[np.ndarray]:
    """Return for each text an array of shape `(words, 2)`, with the start and end of each word.

    If most punctuation has a space before it, the texts were split into words already, and only spaces count.
    """
    before_punctuation = [character for text in sample_of(texts) for character in _BEFORE_PUNCTUATION.findall(text)]
    are_split = mostly(lambda character: character == " ", before_punctuation)
    word = re.compile(r"\S+") if are_split else _WORD
    return [np.array([found.span() for found in word.finditer(text)], np.int32).reshape(-1, 2) for text in texts]


def token_bounds(text: str, cell: object) -> list[tuple[int, int]]:
    """Return the start and end in `text` of each token in a cell that holds an annotation tool's own tokens.

    The result is empty unless the tokens spell out the whole text, with nothing but spaces between them.
    """
    tokens = parsed(cell)
    if not isinstance(tokens, list):
        return []
    bounds = []
    end = 0
    for token in tokens:
        word = token.get("text") if isinstance(token, dict) else token
        if not isinstance(word, str) or not word:
            return []
        start = text.find(word, end)
        if start < 0 or text[end:start].strip():
            return []
        end = start + len(word)
        bounds.append((start, end))
    return [] if text[end:].strip() else bounds
