"""Find the rows that a file reviews, even after the data was rearranged."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from hf_lld.errors import InputError
from hf_lld.labels.reviews.lines import ReviewLine, RowReference
from hf_lld.labels.reviews.spelling import given_label_test
from hf_lld.labels.reviews.spreadsheets import (
    could_be_saved_as,
    damaged_forms,
    id_key,
    is_reformatted_number,
    text_key,
)
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

# This stands for the row of a line that matches none.
GONE = -1
# A shorter beginning could as well be another text.
_TELLING_CHARACTERS = 30

# A trainer may know its texts only as decoded tokens. Such a function returns what that leaves of a text.
Recode = Callable[[str], str]
# A dict serves as a set of rows that keeps its order, and from which one is quickly taken.
RowSet = dict[int, None]


def lines_by_row(
    lines: Sequence[ReviewLine], data: LabelledTexts, source: str, recode: Recode | None
) -> dict[int, ReviewLine]:
    """Return the line that reviews each row. Two lines that disagree on a row are refused.

    Lines whose row is gone are left out with a notice, and the file is refused if that is all of them.
    """
    by_row: dict[int, ReviewLine] = {}
    gone = []
    rows = find_rows([line.reference for line in lines], data, recode)
    for line, row in zip(lines, rows, strict=True):
        if row == GONE:
            gone.append(line.reference.id or line.reference.text or line.reference.row)
            continue
        first = by_row.setdefault(row, line)
        if first.label != line.label:
            both = f"{first.label or 'drop'!r} and {line.label or 'drop'!r}"
            raise InputError(f"{source} gives row {row} both {both}. Keep one.")
    if gone and not by_row:
        raise InputError(
            f"None of the rows of {source} is in the data: {listed(gone, 3)}. Use the data it was made for."
        )
    if gone:
        logger.warning(
            f"Left out {counted(len(gone), 'review')} of {source} whose row is gone from the data: {listed(gone, 5)}."
        )
    changed = [
        line.reference.id for row, line in by_row.items() if not _has_text(data, row, line.reference.text, recode)
    ]
    if any(changed):
        logger.warning(
            f"The text has changed since {source} reviewed it for the id {listed(changed, 5)}. The review still counts."
        )
    return by_row


def find_rows(references: Sequence[RowReference], data: LabelledTexts, recode: Recode | None = None) -> list[int]:
    """Return each reference's row, or `GONE`: by its id, else by its number if no row has moved, else by its text.

    Args:
        references: What the lines of one file say.
        data: The rows as they are now.
        recode: What became of each text, if the data has them only as decoded tokens.
    """
    has_ids = any(reference.id for reference in references)
    if not has_ids and all(_has_text(data, reference.row, reference.text, recode) for reference in references):
        return [reference.row for reference in references]
    found = _find_by_id(references, data.ids or ())
    unsure = [
        reference
        for reference, row in found.items()
        if reference.text and not _has_text(data, row, reference.text, recode)
    ]
    if unsure:
        found = _with_rows_found_by_text(found, unsure, data, recode)
    return [found[reference] for reference in references]


def _has_text(data: LabelledTexts, row: int, text: str, recode: Recode | None) -> bool:
    """Return whether the row exists, and could have given a reviewed file this text. A blank text fits any row."""
    if not 0 <= row < len(data):
        return False
    if not text or text == data.texts[row].strip():
        return True
    if recode is not None:
        decoded = text_key(recode(text))
        # The row may have been cut short, or joined with a second text.
        if _is_cut_from(decoded, _keys_of_columns(data, row)) or decoded in text_key(data.texts[row]):
            return True
    return could_be_saved_as(data.texts[row], text)


def _find_by_id(references: Sequence[RowReference], ids: Sequence[str]) -> dict[RowReference, int]:
    """Map each reference to the row that has its id, or to `GONE` if it has no id or no row has that one."""
    row_of_id = {id_key(id_): row for row, id_ in enumerate(ids)}
    found = dict.fromkeys(references, GONE)
    unknown = []
    for reference in found:
        if not reference.id:
            continue
        if id_key(reference.id) in row_of_id:
            found[reference] = row_of_id[id_key(reference.id)]
        else:
            unknown.append(reference)
    return found | _find_by_unpadded_id(unknown, ids) if unknown else found


def _find_by_unpadded_id(references: Sequence[RowReference], ids: Sequence[str]) -> dict[RowReference, int]:
    """Find the rows of references whose ids lost their leading zeros in a spreadsheet. An ambiguous one is refused."""
    keys = list(map(id_key, ids))
    rows_of_unpadded = defaultdict(list)
    for row, key in enumerate(keys):
        rows_of_unpadded[key.lstrip("0") or "0"].append(row)
    are_equally_wide = len(set(map(len, keys))) == 1
    found = {}
    for reference in references:
        # Among ids of several widths, 7 could also be a row that is gone, so any text is left to decide.
        if reference.text and not are_equally_wide:
            continue
        rows = rows_of_unpadded[id_key(reference.id)]
        if len(rows) > 1:
            raise InputError(
                f"The reviewed id {reference.id!r} could be any of {listed([ids[row] for row in rows])}. "
                "Put its leading zeros back, or add the row's text."
            )
        if rows:
            found[reference] = rows[0]
    return found


def _with_rows_found_by_text(
    found: dict[RowReference, int], unsure: Sequence[RowReference], data: LabelledTexts, recode: Recode | None
) -> dict[RowReference, int]:
    """Return the rows that were `found`, after each `unsure` reference has looked for a free row with its text."""
    keys = {reference: text_key(recode(reference.text) if recode else reference.text) for reference in unsure}
    find_rows_with_keys = _rows_by_decoded_text if recode else _rows_by_text
    rows_of_key = find_rows_with_keys(set(keys.values()), data)
    ids = data.ids or ()
    candidates = {}
    for reference, key in keys.items():
        candidates[reference] = rows_of_key[key]
        if reference.id:
            # An id decides alone, unless a spreadsheet has rewritten it.
            rewritten = [row for row in rows_of_key[key] if is_reformatted_number(ids[row], reference.id)]
            candidates[reference] = dict.fromkeys(rewritten)
    taken = [row for reference, row in found.items() if reference not in candidates]
    found = found | _share_out_copies(candidates, data, taken)

    # Without a number or an id, a line that finds no copy left is a second one for the same row, which is not gone.
    row_of_key = {key: found[reference] for reference, key in keys.items() if found[reference] != GONE}
    for reference, key in keys.items():
        if found[reference] == GONE and reference.row < 0 and not reference.id:
            found[reference] = row_of_key.get(key, GONE)
    return found


def _rows_by_text(keys: set[str], data: LabelledTexts) -> dict[str, RowSet]:
    """Map each of these `text_key`s to the rows that have that text.

    If none has, it gets the rows of the one text that a spreadsheet could have damaged into it, if there is just one.
    """
    rows: dict[str, RowSet] = {key: {} for key in keys}
    originals_of_damaged: dict[str, dict[str, RowSet]] = defaultdict(lambda: defaultdict(dict))
    for row, text in enumerate(data.texts):
        key = text_key(text)
        if key in keys:
            rows[key][row] = None
        for damaged in keys.intersection(map(text_key, damaged_forms(text))):
            originals_of_damaged[damaged][key][row] = None
    for damaged, originals in originals_of_damaged.items():
        # Question marks alone could stand for a text that is gone.
        is_readable = damaged.count("?") < len(damaged) / 2
        if not rows[damaged] and len(originals) == 1 and is_readable:
            [rows[damaged]] = originals.values()
    return rows


def _rows_by_decoded_text(keys: set[str], data: LabelledTexts) -> dict[str, RowSet]:
    """Map each of these `text_key`s to the rows that have that text, or else to those that have it cut short."""
    rows = _rows_by_text(keys, data)
    rows_by_beginning = defaultdict(list)
    for row, text in enumerate(data.texts):
        rows_by_beginning[text_key(text)[:_TELLING_CHARACTERS]].append(row)
    for key in keys:
        if not rows[key]:
            alike = rows_by_beginning[key[:_TELLING_CHARACTERS]]
            rows[key] = dict.fromkeys(row for row in alike if _is_cut_from(key, _keys_of_columns(data, row)))
    return rows


def _keys_of_columns(data: LabelledTexts, row: int) -> list[str]:
    """Return the `text_key` of a row's text in each of the data's text columns."""
    return [text_key(texts[row]) for texts in data.columns.values()]


def _is_cut_from(whole: str, parts: list[str]) -> bool:
    """Return whether the first of the `parts` begins the `whole` text, and each other one occurs in it."""
    return whole.startswith(parts[0]) and all(part in whole for part in parts[1:])


def _share_out_copies(
    candidates: Mapping[RowReference, RowSet], data: LabelledTexts, taken: Iterable[int]
) -> dict[RowReference, int]:
    """Give each reference one of its candidate rows, so that no row goes to two of them, and none is `taken`.

    A row with the label that was reviewed is preferred, and after that one with the same number. A reference whose
    candidates have all gone to others is left out.
    """
    is_given = given_label_test(data)
    used = set(taken)
    found: dict[RowReference, int] = {}
    for needs_same_label, needs_same_number in ((True, True), (True, False), (False, True), (False, False)):
        for reference, rows in candidates.items():
            if reference in found:
                continue
            to_try = rows.keys() & {reference.row} if needs_same_number else rows
            for row in to_try:
                if row not in used and (not needs_same_label or is_given(reference.given_label, row)):
                    found[reference] = row
                    used.add(row)
                    # References to one text share this set, and need not pass over the row again.
                    del rows[row]
                    break
    return found
