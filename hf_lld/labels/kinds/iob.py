"""Spell, convert and number entity tags such as `B-PER`.

As class ids, 0 is `O`, and the entity type numbered k from 0 has `B-` at 2k + 1 and `I-` at 2k + 2. In IOB2 every
entity starts with `B-`. In IOB1 it starts with `I-`, unless it directly follows another of its type.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from hf_lld.errors import InputError
from hf_lld.labels.classes import class_order
from hf_lld.wording import listed

OUTSIDE = "O"
# A scheme is written as four letters: those of an entity's first, middle and last word, and of its only word.
IOB = "BIIB"
SCHEMES = (IOB, "BIES", "BILU", "BMES")
# In any scheme, these letters start an entity, and these end one.
_STARTING_LETTERS = "BSU"
_ENDING_LETTERS = "ELSU"
_TAG = re.compile(r"\s*(?:O|([A-Z])[-_](\S.*?))\s*", re.IGNORECASE)


def usual_spelling(tag: str, letters: str = IOB) -> str | None:
    """Spell a tag such as `b_PER` as `B-PER`. Return `None` unless it is `O`, or one of the `letters` and a type."""
    found = _TAG.fullmatch(tag)
    if not found:
        return None
    letter, entity_type = found.groups()
    if letter is None:
        return OUTSIDE
    if letter.upper() not in letters:
        return None
    return f"{letter.upper()}-{entity_type}"


def any_spelling(tag: str) -> str | None:
    """Spell a tag of any scheme in the usual way, as `S-PER` for `s_PER`. Return `None` if it is no entity tag."""
    return usual_spelling(tag, "".join(SCHEMES))


def from_scheme(tags: Sequence[str]) -> list[str]:
    """Convert a sentence's tags from any scheme, such as BIOES or BILOU, to `O`, `B-` and `I-` alone."""
    converted = []
    for before, tag in pairwise([OUTSIDE, *tags]):
        if tag == OUTSIDE:
            converted.append(tag)
        elif tag[0] in _STARTING_LETTERS or before[0] in _ENDING_LETTERS:
            converted.append("B" + tag[1:])
        else:
            converted.append("I" + tag[1:])
    return converted


def in_scheme(tags: Sequence[str], scheme: str) -> list[str]:
    """Convert a sentence's IOB2 tags to a scheme, given by the letters of a first, middle, last and only word."""
    first, middle, last, only = list(scheme)
    converted = []
    for tag, after in pairwise([*tags, OUTSIDE]):
        if tag == OUTSIDE:
            converted.append(tag)
            continue
        goes_on = after[0] == "I"
        if tag[0] == "B":
            converted.append((first if goes_on else only) + tag[1:])
        else:
            converted.append((middle if goes_on else last) + tag[1:])
    return converted


def scheme_of(sentences: Sequence[Sequence[str]]) -> str:
    """Return the scheme in which most of the sentences' tags are valid. Without `B-`, `S-` or `U-`, it is IOB."""
    if not any(tag[0] in _STARTING_LETTERS for tags in sentences for tag in tags):
        return IOB
    return max(SCHEMES, key=lambda scheme: _count_valid_tags(sentences, scheme))


def _count_valid_tags(sentences: Sequence[Sequence[str]], scheme: str) -> int:
    """Count the tags that stay the same when their sentences' entities are written afresh in `scheme`."""
    count = 0
    for tags in sentences:
        rewritten = in_scheme(from_scheme(tags), scheme)
        count += sum(1 for old, new in zip(tags, rewritten, strict=True) if old == new)
    return count


def tag_order(tags: Iterable[str]) -> list[str]:
    """Return the classes for these tags: `O`, and then `B-` and `I-` for each type that occurs."""
    types = class_order(tag[2:] for tag in tags if tag != OUTSIDE)
    return [OUTSIDE, *(prefix + name for name in types for prefix in ("B-", "I-"))]


def type_of(tags: np.ndarray) -> np.ndarray:
    """Return the number of each tag id's entity type, or -1 outside an entity."""
    return (np.maximum(tags, 0) - 1) // 2


def is_begin(tags: np.ndarray) -> np.ndarray:
    """Return whether each tag id is a `B-` tag."""
    return (tags > 0) & (tags % 2 == 1)


def is_inside(tags: np.ndarray) -> np.ndarray:
    """Return whether each tag id is an `I-` tag."""
    return (tags > 0) & (tags % 2 == 0)


def may_follow(classes: int) -> np.ndarray:
    """Return a matrix `[before, after]` of whether IOB2 lets one tag follow another. A sentence starts after `O`."""
    tags = np.arange(classes)
    have_same_type = type_of(tags)[:, None] == type_of(tags)
    return ~is_inside(tags) | have_same_type


def previous(tags: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Return the tag id of the word before each word, or that of `O` where a word `is_first` in its sentence."""
    return np.where(is_first, 0, np.roll(tags, 1))


def _changes_type(tags: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Return whether each word has another entity type than the word before it in its sentence."""
    return type_of(previous(tags, is_first)) != type_of(tags)


def as_iob2(tags: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Return the tag ids with `B-` at the start of every entity. `is_first` marks each sentence's first word."""
    needs_begin = is_inside(tags) & _changes_type(tags, is_first)
    return np.where(needs_begin, tags - 1, tags)


def as_iob1(tags: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Return the tag ids with `B-` only where it parts two entities of one type, and `I-` at all other starts."""
    needs_inside = is_begin(tags) & _changes_type(tags, is_first)
    return np.where(needs_inside, tags + 1, tags)


def is_iob1(tags: np.ndarray, is_first: np.ndarray) -> bool:
    """Return whether more entities start with `I-`, as in IOB1, than with a `B-` that only IOB2 needs."""
    unlike_iob1 = np.count_nonzero(as_iob1(tags, is_first) != tags)
    unlike_iob2 = np.count_nonzero(as_iob2(tags, is_first) != tags)
    return bool(unlike_iob1 < unlike_iob2)


class ModelTags:
    """The mapping between a token classifier's outputs, which may be in any order, and our tag ids.

    Attributes:
        classes: The tags, with both of each type.
        class_of: Each output's class.
        output_of: Each class's output. If the model has only the other tag of a type, it is that one's.
    """

    def __init__(self, names: Sequence[str]) -> None:
        """Map the `names` of a model's outputs, which must be IOB tags that include `O`."""
        tags = [usual_spelling(name) or "" for name in names]
        if "" in tags or OUTSIDE not in tags:
            unknown = [name for name, tag in zip(names, tags, strict=True) if not tag]
            raise InputError(
                f"The model has the tags {listed(unknown or names, 5)}. Load it with an id2label in IOB1 or IOB2: O, "
                "and B- or I- before a type, as in B-PER. For other tags use transformers on its own."
            )
        self.classes = tag_order(tags)
        self.class_of = np.array([self.classes.index(tag) for tag in tags])
        stand_ins = [tag if tag in tags else _other_tag_of_type(tag) for tag in self.classes]
        self.output_of = np.array([tags.index(tag) for tag in stand_ins])


def _other_tag_of_type(tag: str) -> str:
    """Return `I-PER` for `B-PER`, and `B-PER` for `I-PER`."""
    letter = "I" if tag[0] == "B" else "B"
    return letter + tag[1:]
