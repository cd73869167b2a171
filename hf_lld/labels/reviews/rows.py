"""Finding the reviewed rows and classes, after the data was rearranged and the file went through a spreadsheet."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.table_writing import escape_formula, unescape_formula
from hf_lld.labels.classes import label_ids
from hf_lld.labels.copies import normalise
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.reviews.lines import Place
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

GONE = -1
_MOST_CHARACTERS_IN_A_CELL = 32_767
# A shorter beginning could as well be another text.
_TELLING_CHARACTERS = 30
_NUMBER_OR_DATE = re.compile(r"[-+$]?\d[\d .,/:%eET+-]{0,30}")
_SHOWN_NUMBER_OR_DATE = re.compile(r"(?=.*\d)(?!.*[^\W\d]{4})[\w .,/:%$+-]{1,22}")
# Only marks on both sides, since A* and C# are classes of their own.
_DECORATED = re.compile(r"""([*_`"']*)(.+?)\.?\1\.?""")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")

Recode = Callable[[str], str]
# Ordered, and quick to take a row from.
RowSet = dict[int, None]


def find_rows(places: Sequence[Place], data: LabelledTexts, recode: Recode | None = None) -> list[int]:
    """Each place's row in the data, or `GONE`: by its id, else by its number if no row has moved, else by its text.

    Args:
        places: What the lines of one file say.
        data: The rows as they are now.
        recode: What became of each text, if the data has them only as decoded tokens.
    """
    if not any(place.id for place in places) and all(has_text(data, place.row, place.text, recode) for place in places):
        return [place.row for place in places]
    ids = data.ids or ()
    row_of_id = {_id_key(id_): row for row, id_ in enumerate(ids)}
    found = {place: row_of_id.get(_id_key(place.id), GONE) if place.id else GONE for place in places}
    found |= _by_unpadded_id([place for place in places if place.id and found[place] == GONE], ids)
    unsure = [place for place, row in found.items() if place.text and not has_text(data, row, place.text, recode)]
    keys = {place: _text_key(recode(place.text) if recode else place.text) for place in unsure}
    rows_of_key = (_rows_by_tokens if recode else _rows_by_text)(set(keys.values()), data) if keys else {}
    copies = {place: rows_of_key[key] for place, key in keys.items()}
    for place in unsure:
        if place.id:
            # An id decides alone, unless a spreadsheet has rewritten it.
            copies[place] = {row: None for row in copies[place] if _is_same_number(ids[row], place.id)}
    found |= _share_out(copies, data, taken={found[place] for place in found.keys() - copies.keys()})
    # Without numbers or ids, a line that finds no copy left is a second one for the same row, which is not gone.
    row_of_key = {key: found[place] for place, key in keys.items() if found[place] != GONE}
    spare = [place for place in unsure if found[place] == GONE and place.row < 0 and not place.id]
    found |= {place: row_of_key.get(keys[place], GONE) for place in spare}
    return [found[place] for place in places]


def has_text(data: LabelledTexts, row: int, text: str, recode: Recode | None = None) -> bool:
    """Whether the row exists, and could have given a reviewed file this text. A blank says nothing against it."""
    if not 0 <= row < len(data):
        return False
    if not text or text == (original := data.texts[row].strip()):
        return True
    if recode is not None:
        decoded = _text_key(recode(text))
        # The row may have been cut short, or joined with a second text.
        if _is_cut_from(decoded, _parts(data, row)) or decoded in _text_key(original):
            return True
    became_an_error = text.startswith("#") and text.endswith(("?", "!")) and escape_formula(original) != original
    keys = map(_text_key, [original, *_worn_forms(data.texts[row])])
    return _text_key(text) in keys or became_an_error or _is_same_number(original, text)


def _is_same_number(original: str, shown: str) -> bool:
    """Whether a spreadsheet could take `original` for a number or a date, and save it as `shown`."""
    if not (_NUMBER_OR_DATE.fullmatch(original) and _SHOWN_NUMBER_OR_DATE.fullmatch(shown)):
        return False
    before, after = _number(original), _number(shown)
    # It keeps 15 digits, and may write as few as three before an exponent.
    tolerance = 1e-2 if "e" in shown.lower() else 1e-14
    return math.isnan(before) or math.isnan(after) or math.isclose(before, after, rel_tol=tolerance)


def _text_key(text: str) -> str:
    # We put an apostrophe before a text that starts like a formula, and a spreadsheet may drop one.
    return normalise(text).translate(_PLAIN_PUNCTUATION).lstrip("' ")


def _id_key(id_: str) -> str:
    return unescape_formula(id_.strip()).removesuffix(".0")


def _by_unpadded_id(places: list[Place], ids: Sequence[str]) -> dict[Place, int]:
    """The rows whose ids lost their leading zeros in a spreadsheet, where the ids alone can tell."""
    keys = list(map(_id_key, ids)) if places else []
    # Among ids of several widths, 7 could also be a row that is gone, or stand for both 07 and 007.
    is_one_width = len(set(map(len, keys))) == 1
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key.lstrip("0") or "0"].append(row)
    alike = {place: rows[_id_key(place.id)] for place in places if is_one_width or not place.text}
    for place, some in alike.items():
        if len(some) > 1:
            raise InputError(
                f"The reviewed id {place.id!r} could be any of {listed([ids[row] for row in some])}. "
                "Put its leading zeros back, or add the row's text."
            )
    return {place: some[0] for place, some in alike.items() if some}


def _worn_forms(text: str) -> list[str]:
    """What Excel leaves of a text that is too long, that it saves as Windows-1252, or that it opened as such."""
    forms = [escape_formula(text)[:_MOST_CHARACTERS_IN_A_CELL]] if len(text) >= _MOST_CHARACTERS_IN_A_CELL else []
    if not text.isascii():
        encoded = [text.encode("cp1252", "replace"), text.encode(errors="replace")]
        encoded.append(re.sub("[\U00010000-\U0010ffff]", "??", text).encode("cp1252", "replace"))
        forms += [form.decode("cp1252", "replace") for form in encoded]
    return forms


def _rows_by_text(keys: set[str], data: LabelledTexts) -> dict[str, RowSet]:
    rows: dict[str, RowSet] = {key: {} for key in keys}
    worn_from: dict[str, dict[str, RowSet]] = defaultdict(lambda: defaultdict(dict))
    for row, text in enumerate(data.texts):
        if (key := _text_key(text)) in rows:
            rows[key][row] = None
        for worn in rows.keys() & map(_text_key, _worn_forms(text)):
            worn_from[worn][key][row] = None
    for worn, originals in worn_from.items():
        # Question marks alone could stand for a text that is gone.
        if not rows[worn] and len(originals) == 1 and 2 * worn.count("?") < len(worn):
            [rows[worn]] = originals.values()
    return rows


def _rows_by_tokens(keys: set[str], data: LabelledTexts) -> dict[str, RowSet]:
    """The rows with each decoded text, or else with its beginning."""
    rows = _rows_by_text(keys, data)
    by_start = defaultdict(list)
    for row, text in enumerate(data.texts):
        by_start[_text_key(text)[:_TELLING_CHARACTERS]].append((row, _parts(data, row)))
    return {
        key: whole or {row: None for row, parts in by_start[key[:_TELLING_CHARACTERS]] if _is_cut_from(key, parts)}
        for key, whole in rows.items()
    }


def _parts(data: LabelledTexts, row: int) -> list[str]:
    return [_text_key(texts[row]) for texts in data.columns.values()]


def _is_cut_from(whole: str, parts: list[str]) -> bool:
    return whole.startswith(parts[0]) and all(part in whole for part in parts[1:])


def _share_out(copies: dict[Place, RowSet], data: LabelledTexts, taken: set[int]) -> dict[Place, int]:
    """Give each place one copy of its text: if it can, one with the label that was reviewed, in the same row."""
    is_given = given_label_test(data)
    found: dict[Place, int] = {}
    for same_label, same_row in ((True, True), (True, False), (False, True), (False, False)):
        for place, rows in copies.items():
            if place in found:
                continue
            for row in rows.keys() & {place.row} if same_row else rows:
                if row not in taken and (not same_label or is_given(place.given_label, row)):
                    found[place] = row
                    taken.add(row)
                    del rows[row]
                    break
    return found


def as_class_name(label: str, data: LabelledTexts) -> str:
    """Where the data's labels are one-hot lists, a reviewer may write such a list too."""
    if data.one_hot is None:
        return label
    return data.one_hot.name_in(label) or label


def written_class_ids(labels: Sequence[str], names: Sequence[str]) -> list[int]:
    """Each label's class, or -1, though we escaped it, a spreadsheet wrote 01 as 1, or a model wrote it in bold."""
    distinct = list(set(labels))
    found = np.maximum(*(label_ids(list(map(form, distinct)), names) for form in (str, unescape_formula)))
    ids = dict(zip(distinct, found.tolist(), strict=True))
    for label in distinct:
        if (
            ids[label] < 0
            and len(alike := [name for name in names if _number(name) == _number(label.replace(",", "."))]) == 1
        ):
            ids[label] = names.index(alike[0])
        elif ids[label] < 0 and (decorated := _DECORATED.fullmatch(label.strip())):
            ids[label] = int(label_ids([decorated[2]], names)[0])
    return [ids[label] for label in labels]


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    return math.nan


def given_label_test(data: LabelledTexts) -> Callable[[str, int], bool]:
    """A test of whether a cell of a reviewed file says what a row's given label does."""
    if not isinstance(task := data.task, ListTask):
        class_id = cache(lambda label: written_class_ids([as_class_name(label, data)], data.classes)[0])
        return lambda label, row: bool(class_id(label) == data.given[row])
    given = data.given_names

    def is_given(label: str, row: int) -> bool:
        with suppress(InputError):
            written = task.row_label(unescape_formula(label), row, data.classes) if label else None
            return given[row] == written and not task.says_more(label, row)
        return False

    return is_given
