"""From a language model's answers, such as `**good**` or `The label is good.`, to the classes that a user allows."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from hf_lld.errors import InputError
from hf_lld.labels.classes import label_ids
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

_WORD = re.compile(r"(?<![^\W_])-?\d+(?:[.,]\d+)*|[^\W_]+(?:['’]t\b|\+*#?)|[.,:;!?\n]")
_END_OF_CLAUSE = frozenset(".,:;!?\n")
_NEGATION = re.compile(r"not?|non|nor|neither|never|cannot|unable|unsure|whether|\w+['’]t")


def allowed_labels(answers: Sequence[str], classes: Sequence[str], noun: str = "unlabelled row") -> list[str | None]:
    """The one class that each answer names, or `None` if it names none or several, or denies one."""
    names = _checked(classes)
    counts = Counter(answers)
    distinct = [answer for answer, _ in counts.most_common()]
    exact = {
        answer: names[found] for answer, found in zip(distinct, label_ids(distinct, names), strict=True) if found >= 0
    }
    by_words = {_words(name): name for name in names}
    mapped = {answer: name for answer in distinct if answer not in exact and (name := _named(answer, by_words))}
    labels = exact | mapped
    if not labels:
        raise InputError(f"No label is one of --classes {listed(names)}. The labels are {listed(distinct)}.")
    if mapped:
        examples = ", ".join(f"{listed([answer])} as {mapped[answer]!r}" for answer in list(mapped)[:5])
        logger.warning(
            f"Found a class in {counted(sum(counts[answer] for answer in mapped), 'longer answer')}: {examples}."
        )
    if others := [answer for answer in distinct if answer not in labels]:
        rows = counted(sum(counts[answer] for answer in others), noun)
        logger.warning(f"Set aside {rows} whose answer is not one of --classes: {listed(others, 5)}.")
    if unused := [name for name in names if name not in set(labels.values())]:
        logger.warning(f"No row has the class {listed(unused)}.")
    return [labels.get(answer) for answer in answers]


def numbered_classes(entries: Sequence[object], classes: Sequence[str]) -> dict[object, str]:
    """The class of each id, if the `entries` of some lists are ids and the `classes` are names. Else nothing."""
    if not classes or not all(isinstance(entry, int) for entry in entries):
        return {}
    names: dict[object, str] = dict(enumerate(_checked(classes)))
    if all(name.isdecimal() for name in names.values()):
        return {}
    if beyond := [entry for entry in entries if entry not in names]:
        raise InputError(
            f"The labels have the id {listed(beyond)}, and --classes names {len(names)}. Name all, in order."
        )
    return names


def _checked(classes: Sequence[str]) -> list[str]:
    names = classes[0].split(",") if len(classes) == 1 else classes
    names = list(dict.fromkeys(name.strip() for name in names if name.strip()))
    if len(names) < 2:
        raise InputError(f"--classes needs two or more classes, and got {listed(classes)}. Put spaces between them.")
    return names


def _words(text: str) -> tuple[str, ...]:
    """Single letters keep their case, so that the article in a sentence is not the class A."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text))
    return tuple(word.casefold() if len(word) > 1 else word for word in words)


def _named(answer: str, by_words: dict[tuple[str, ...], str]) -> str | None:
    words, longest = _words(answer), max(map(len, by_words))
    found: set[str] = set()
    start, is_denied = 0, False
    while start < len(words):
        # The longest name wins, so that "not spam" and "very good" can be classes.
        length = next((length for length in range(longest, 0, -1) if words[start : start + length] in by_words), 0)
        if length and is_denied:
            return None
        if length:
            found.add(by_words[words[start : start + length]])
        elif words[start] in _END_OF_CLAUSE:
            is_denied = False
        elif _NEGATION.fullmatch(words[start]):
            is_denied = True
        start += length or 1
    return found.pop() if len(found) == 1 else None
