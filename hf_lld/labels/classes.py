"""Turn labels as people type them, and a model's answers such as `**good**`, into classes."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.replies import ReplyReader
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_CLASSES = 5_000
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_WHOLE_NUMBER_WITH_POINT = re.compile(r"([+-]?\d+)\.0+(e[+-]?0+)?")
_NEVER_CLASSES = frozenset({"", "-100", "#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"})
# This is how R, pandas and databases write a missing number. Among word labels these may be classes.
_MISSING_NUMBERS = frozenset({"na", "n/a", "nan", "<na>", "null", "\\n"})
NO_LABEL_MARKS = _NEVER_CLASSES | _MISSING_NUMBERS | {"-1"}
_TAG_SEPARATORS = "#|;,"


def class_names(labels: Sequence[str], options: ReadingOptions, noun: str = "unlabelled row") -> list[str | None]:
    """Return each label's class name, or `None` if it counts as no label.

    If the options name the allowed classes, it is one of those. Notices call a label that is set aside a `noun`.
    """
    if options.classes:
        return allowed_labels(labels, options.classes, noun)
    if options.fill and options.minus_one_is_label is None:
        require_clear_minus_one(labels)
    return clean_labels(labels, minus_one_is_label=options.minus_one_is_label, noun=noun)


def require_clear_minus_one(labels: Iterable[object]) -> None:
    """Refuse the labels -1, 0 and 1. Call it before unlabelled rows are filled, unless the user said what -1 is.

    They are as often a scale from bad to good as two classes with gaps, and filling would erase a class of the scale.
    """
    distinct = set(map(cell_text, labels))
    keys = set(map(_label_key, distinct))
    if keys - _NEVER_CLASSES - _MISSING_NUMBERS == {"-1", "0", "1"}:
        raise InputError(
            "The labels are -1, 0 and 1, and filling would relabel every row of -1. If -1 is a class, pass "
            "--minus-one-is-label. If it marks the rows without a label, pass --no-minus-one-is-label. "
            "In Python, give audit_labels minus_one_is_label=True or False."
        )


def clean_labels(
    values: Iterable[object], *, minus_one_is_label: bool | None = None, noun: str = "unlabelled row"
) -> list[str | None]:
    """Give each class one spelling, and mark the rows that have no label. Every change is logged.

    Args:
        values: Strings, numbers, booleans or `None`, from Python, NumPy, pandas or torch.
        minus_one_is_label: Whether -1 is a class. By default it is one only beside -2, or beside a single other label.
        noun: What the notice calls a value that is set aside.

    Returns:
        The commonest spelling of each row's label, or `None` for a blank, -1 or -100.

    Example:
        >>> clean_labels(["spam", " Spam", "ham", "", "spam"])
        ['spam', 'spam', 'ham', None, 'spam']
    """
    typed = [cell_text(value) for value in plain_values(values)]
    counts = Counter(typed)
    spellings = _spellings_by_key(counts)

    unlabelled = _unlabelled_keys(spellings, minus_one_is_label)
    if unlabelled:
        rows_by_key = {key: sum(counts[spelling] for spelling in spellings[key]) for key in sorted(unlabelled)}
        _report_unlabelled(rows_by_key, noun, minus_one_is_label)

    classes = [group for key, group in spellings.items() if key not in unlabelled]
    merged = [spelling for group in classes if len(group) > 1 for spelling in group]
    if merged:
        logger.warning(f"Merged labels that differ only in case, spaces or form: {listed(merged)}.")
    names = {spelling: _class_name(group[0]) for group in classes for spelling in group}
    return [names.get(spelling) for spelling in typed]


def _report_unlabelled(rows_by_key: dict[str, int], noun: str, minus_one_is_label: bool | None) -> None:
    """Say how many rows were set aside for each value that means no label, and how to keep -1 as a class."""
    causes = ", ".join(f"{key or 'blank'}: {count:,}" for key, count in rows_by_key.items())
    notice = f"Set aside {counted(sum(rows_by_key.values()), noun)} ({causes})."
    if "-1" in rows_by_key and minus_one_is_label is None:
        notice += " If -1 is a class, pass --minus-one-is-label."
    logger.warning(notice)


def class_order(labels: Iterable[str | None]) -> list[str]:
    """Return the distinct classes in a model's order: numeric if all are numbers, and else alphabetical."""
    names = {label for label in labels if label is not None}
    if all(map(_NUMBER.fullmatch, names)):
        return sorted(names, key=lambda name: (float(name), name))
    return sorted(names, key=lambda name: (name.casefold(), name))


def label_ids(labels: Sequence[str | None], names: Sequence[str]) -> np.ndarray:
    """Return each label's position in `names`, ignoring case and spaces, or -1 if it is `None` or not there."""
    exact = {name: position for position, name in enumerate(names)}
    loose = {_label_key(name): position for name, position in exact.items()}
    ids: dict[str | None, int] = {None: -1}
    for label in set(labels):
        if label is not None:
            ids[label] = exact.get(label, loose.get(_label_key(label), -1))
    return np.array([ids[label] for label in labels], dtype=np.int64)


def unknown_labels(labels: Iterable[str | None], names: Sequence[str]) -> list[str]:
    """Return the distinct labels that are not among `names` in any case or spacing, in alphabetical order."""
    known = set(map(_label_key, names))
    return sorted(label for label in set(labels) if label is not None and _label_key(label) not in known)


def marks_no_label(cell: str) -> bool:
    """Return whether a cell is a usual way to write a missing value, such as a blank, `NA` or -1."""
    return _label_key(cell) in NO_LABEL_MARKS


def report_stray_labels(labels: Iterable[str | None]) -> None:
    """Warn of the labels that look like typos: a rare word among numbers, or `pos.` beside `pos`."""
    counts = Counter(label for label in labels if label is not None)
    words = [name for name in counts if not _NUMBER.fullmatch(name)]
    numbers = len(counts) - len(words)
    rows_with_words = sum(counts[word] for word in words)
    if numbers > 1 and 0 < rows_with_words <= max(1, counts.total() / 20):
        logger.warning(f"Most labels are numbers, but not {listed(words, 5)}. Each is kept as a class of its own.")
    dotted = [name for name in words if name[-1] in ".,;:!" and name[:-1] in counts]
    if dotted:
        logger.warning(f"The label {listed(dotted, 5)} differs from another only in punctuation, and is kept apart.")


def check_joined_labels(classes: Collection[str]) -> None:
    """Refuse a class like `a#b` if all of its parts occur in other classes too, since those are probably tags.

    If only some part is a class of its own, a notice names the label.
    """
    for separator in _TAG_SEPARATORS:
        parts_of = {name: {part.strip() for part in name.split(separator)} for name in classes}
        uses = Counter(part for parts in parts_of.values() for part in parts)
        compounds = [name for name, parts in parts_of.items() if len(parts - {""}) > 1]
        suspect = [name for name in compounds if any(part in parts_of for part in parts_of[name])]
        certain = [name for name in suspect if all(uses[part] > 1 for part in parts_of[name])]
        if certain:
            raise InputError(
                f"Labels such as {listed(certain[:1])} look like several, joined by {separator!r}. Pass "
                f"--label-separator {separator!r} if they are tags, or else name the classes with --classes."
            )
        if suspect:
            logger.warning(
                f"The label {listed(suspect, 5)} is read as one class, though it may be several joined by "
                f"{separator!r}. If so, pass --label-separator {separator!r}."
            )


def _spellings_by_key(counts: Counter[str]) -> dict[str, list[str]]:
    """Group the counted spellings by their label. In each group the commonest comes first."""

    def rank(spelling: str) -> tuple[int, int, str]:
        """Sort the commoner spelling first, and of equally common ones, one without spaces around it."""
        padding_rank = 0 if spelling == spelling.strip() else 1
        return -counts[spelling], padding_rank, spelling

    spellings = defaultdict(list)
    for spelling in sorted(counts, key=rank):
        spellings[_label_key(spelling)].append(spelling)
    return spellings


def _class_name(spelling: str) -> str:
    """Return a label's spelling as a class name: without padding, and in one Unicode form."""
    # Full-width digits are numbers too, and must sort as such.
    if spelling.strip().isdecimal():
        return unicodedata.normalize("NFKC", spelling.strip())
    return unicodedata.normalize("NFC", spelling.strip())


def _label_key(label: str) -> str:
    """Return the key that all spellings of a label share, whatever their case, spacing or trailing `.0`."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    # pandas writes 1 as 1.0 once a column has a blank.
    whole = _WHOLE_NUMBER_WITH_POINT.fullmatch(key)
    return whole[1] if whole else key


def _unlabelled_keys(keys: Collection[str], minus_one_is_label: bool | None) -> set[str]:
    """Return those of the labels' keys that mean "no label".

    Blanks, -100 and spreadsheet errors always do. `NA` and its like do if the other labels are numbers, and -1 does
    unless it is a class.
    """
    unlabelled = set(_NEVER_CLASSES)
    others = set(keys) - unlabelled - _MISSING_NUMBERS
    if len(others) > 1 and all(map(_NUMBER.fullmatch, others)):
        unlabelled |= _MISSING_NUMBERS
    if minus_one_is_label is None:
        minus_one_is_label = _shows_minus_one_as_class(set(keys) - unlabelled)
    if not minus_one_is_label:
        unlabelled.add("-1")
    return unlabelled & set(keys)


def _shows_minus_one_as_class(keys: Collection[str]) -> bool:
    """Return whether the other labels show that -1 is a class. If they do, a notice says so."""
    if "-1" not in keys:
        return False
    if len(keys) == 2:
        logger.warning(f"The only labels are {listed(sorted(keys))}, so -1 is a class and not a missing label.")
        return True
    if "-2" in keys:
        logger.warning("The labels include -2, so -1 is a class and not a missing label.")
        return True
    return False


def require_classes(labels: Iterable[str | None]) -> None:
    """Refuse labels that cannot be classes: none, only one, measurements, or too many different ones."""
    counts = Counter(label for label in labels if label is not None)
    advice = "Choose the column of classes with --label-column."
    if not counts:
        raise InputError(f"No row has a label. Label some rows. {advice}")
    if len(counts) == 1:
        raise InputError(
            f"There is only one class, {listed(counts)}, and at least two are needed. Add rows of another."
        )
    seen_once = list(counts.values()).count(1)
    fractions = [name for name in counts if _NUMBER.fullmatch(name) and not float(name).is_integer()]
    if len(fractions) > 20 and seen_once > len(counts) / 5:
        raise InputError(f"The labels are measurements ({listed(fractions, 3)}); regression is not supported. {advice}")
    if len(counts) >= 20 and seen_once > 0.9 * counts.total():
        raise InputError(f"Nearly every row has a label of its own ({listed(counts, 3)}). {advice}")
    if len(counts) > MAX_CLASSES:
        raise InputError(f"There are {len(counts):,} different labels, and the limit is {MAX_CLASSES:,}. {advice}")


def named_classes(answers: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Map each answer that is one of `names`, or is a reply that states one, to that class. Leave the rest out."""
    distinct = list(dict.fromkeys(answers))
    reader = ReplyReader(names)
    found = {}
    for answer, position in zip(distinct, label_ids(distinct, names), strict=True):
        name = names[position] if position >= 0 else reader.class_of(answer)
        if name is not None:
            found[answer] = name
    return found


def allowed_labels(answers: Sequence[str], classes: Sequence[str], noun: str = "unlabelled row") -> list[str | None]:
    """Return the one of `classes` that each answer states, or `None`.

    Notices count the answers that were read from a longer reply, and those that were set aside, each called a `noun`.
    """
    names = checked_classes(classes)
    counts = Counter(answers)
    distinct = [answer for answer, _ in counts.most_common()]
    labels = named_classes(distinct, names)
    if not labels:
        raise InputError(f"No label is one of --classes {listed(names)}. The labels are {listed(distinct)}.")

    longer = [answer for answer, name in labels.items() if _label_key(answer) != _label_key(name)]
    if longer:
        amount = counted(sum(counts[answer] for answer in longer), "longer answer")
        examples = ", ".join(f"{listed([answer])} as {labels[answer]!r}" for answer in longer[:5])
        logger.warning(f"Found a class in {amount}: {examples}.")
    others = [answer for answer in distinct if answer not in labels]
    if others:
        amount = counted(sum(counts[answer] for answer in others), noun)
        logger.warning(f"Set aside {amount} whose answer is not one of --classes: {listed(others, 5)}.")
    used = set(labels.values())
    unused = [name for name in names if name not in used]
    if unused:
        logger.warning(f"No row has the class {listed(unused)}.")
    return [labels.get(answer) for answer in answers]


def numbered_classes(entries: Sequence[object], classes: Sequence[str]) -> dict[object, str]:
    """Map the ids 0, 1, 2 and so on to the `classes`, if the labels are ids and the user named their classes.

    The result is empty unless all `entries` are integers and some class is no number. An id with no class is refused.
    """
    if not classes or not all(isinstance(entry, int) for entry in entries):
        return {}
    names: dict[object, str] = dict(enumerate(checked_classes(classes)))
    if all(name.isdecimal() for name in names.values()):
        return {}
    beyond = [entry for entry in entries if entry not in names]
    if beyond:
        raise InputError(
            f"The labels have the id {listed(beyond)}, and --classes names {len(names)}. Name every class, in the "
            "order of the ids."
        )
    return names


def checked_classes(classes: Sequence[str]) -> list[str]:
    """Return the distinct names that `--classes` gives, of which there must be two. A lone one is split at commas."""
    names = classes[0].split(",") if len(classes) == 1 else classes
    names = list(dict.fromkeys(name.strip() for name in names if name.strip()))
    if len(names) < 2:
        raise InputError(
            f"--classes needs two or more classes, and got {listed(classes)}. On a command line, put spaces between "
            "them."
        )
    return names
