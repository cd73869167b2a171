"""Tell a reviewer's typo from a class that they mean to add."""

import re
from collections.abc import Collection, Iterable

import regex

from hf_lld.errors import InputError
from hf_lld.labels.copies import normalise

# Shorter names, such as A and A+, differ by one character on purpose.
_SHORTEST_NAME = 3
_LENGTH_FOR_TWO_TYPOS = 7


def require_no_typos(new: Iterable[str], known: Collection[str], allowed: Collection[str], source: str) -> None:
    """Refuse a `new` label that is nearly a `known` class, unless the user has `allowed` it by name."""
    meant = set(map(normalise, allowed))
    for label in new:
        if normalise(label) in meant:
            continue
        for name in known:
            if _is_typo_of(normalise(label), normalise(name)):
                raise InputError(
                    f"{source} has the label {label!r}, which is not a class, but is close to {name!r}. Correct it. "
                    "If it is a new class, name it with all the others in --classes."
                )


def _is_typo_of(label: str, name: str) -> bool:
    """Return whether a label is the `name` cut short, or with a letter or two wrong, missing, added or swapped."""
    if min(len(label), len(name)) < _SHORTEST_NAME:
        return False
    # Classes are often numbered, as level 1 and level 2, or negated, as relevant and irrelevant.
    if re.findall(r"\d+", label) != re.findall(r"\d+", name):
        return False
    shorter, longer = sorted([label, name], key=len)
    if longer.endswith(shorter) and len(longer) >= len(shorter) + 2:
        return False
    most_edits = 2 if len(name) >= _LENGTH_FOR_TWO_TYPOS else 1
    swaps = [name[:at] + name[at + 1] + name[at] + name[at + 2 :] for at in range(len(name) - 1)]
    is_near = regex.fullmatch(f"(?:{regex.escape(name)}){{e<={most_edits}}}", label) is not None
    return is_near or label in swaps or name.startswith(label)
