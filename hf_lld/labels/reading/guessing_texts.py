"""Guess which fields hold the texts, when the user has not named them."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import chain

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.headers import TEXT_NAMES, name_key
from hf_lld.io.tables import Table
from hf_lld.labels.cells import NESTED, is_filled, mostly
from hf_lld.labels.fields import Field
from hf_lld.labels.reading.columns import TITLE_NAMES, short_name, with_known_names
from hf_lld.labels.reading.guessing_labels import ANY_LABEL_NAME
from hf_lld.labels.reading.layout import Layout
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

_PAIRS = (
    ("text", "text_pair"),
    ("text1", "text2"),
    ("text_a", "text_b"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence_a", "sentence_b"),
    ("question1", "question2"),
    ("question", "sentence"),
)
_ANY_TEXT_NAME = frozenset(chain(*TEXT_NAMES, *_PAIRS, TITLE_NAMES))
_SUREST_TEXT_NAMES = TEXT_NAMES[0] + TEXT_NAMES[1]
# A column's values need more letters than this, on average, to count as prose.
_LETTERS_OF_A_TEXT = 12
_CODE = re.compile(r"[\w:+=-]+", re.ASCII)


def find_texts(table: Table, layout: Layout, taken: Sequence[Field], *, is_labelled: bool) -> list[Field]:
    """Choose the field of the texts, a pair of them, or a title and a body, among those that are not `taken`.

    A notice names any others that hold text.
    """
    fields = [field for field in layout.texts if field not in taken and name_key(field.name) not in ANY_LABEL_NAME]
    not_texts = [field for field in fields if _holds_no_texts(field, table)]
    constant = [field for field in fields if field not in not_texts and _is_constant(field.texts(table))]
    if not is_labelled:
        # Rows to predict may well be copies of one text.
        constant = [field for field in constant if name_key(field.name) not in _SUREST_TEXT_NAMES]
    candidates = [field for field in fields if field not in not_texts and field not in constant]
    mean_letters = {field: _mean_letters(field.sample(table)) for field in candidates}
    if not any(mean_letters.values()) and not with_known_names(candidates, TEXT_NAMES):
        _refuse_for_excluded_fields(table, not_texts, constant)

    chosen = _usual_pair([field for field in candidates if mean_letters[field] > 0])
    if not chosen:
        chosen = _title_and_body(table, mean_letters)
        if not is_labelled:
            # Models that remember no columns were trained on a body alone.
            chosen = chosen[-1:]
    _report_left_out(table, constant, [field for field in candidates if field not in chosen])
    return chosen


def _refuse_for_excluded_fields(table: Table, not_texts: Sequence[Field], constant: Sequence[Field]) -> None:
    """Refuse a table that has no texts, saying why these fields were ruled out. If none was, do nothing."""
    causes = []
    if not_texts:
        causes.append(f"{listed(field.name for field in not_texts)} holds ids, codes or objects")
    if constant:
        causes.append(f"{listed(field.name for field in constant)} is the same in every row")
    if causes:
        raise InputError(
            f"{table.source} has no text column: {'; '.join(causes)}. Add the texts, or choose with --text-column."
        )


def _report_left_out(table: Table, constant: Sequence[Field], unchosen: Sequence[Field]) -> None:
    """Name the fields that are not read, though they have a text's name or hold prose."""
    constant_texts = [field.name for field in constant if short_name(field) in _ANY_TEXT_NAME]
    if constant_texts:
        logger.warning(f"Left out {listed(constant_texts)}, which is the same in every row.")
    other_texts = [field.name for field in unchosen if _holds_text(field, table)]
    if other_texts:
        logger.warning(
            f"Left out the texts in {listed(other_texts)}. To read several columns, name each with --text-column."
        )


def _usual_pair(fields: Sequence[Field]) -> list[Field]:
    """Return two fields that are named as a pair, such as `premise` and `hypothesis`, or an empty list.

    Beside a field called `text`, only a pair that includes it counts.
    """
    by_name: dict[str, Field] = {}
    for field in fields:
        by_name.setdefault(short_name(field), field)
    for pair in _PAIRS:
        if by_name.keys() >= set(pair) and ("text" in pair or "text" not in by_name):
            return [by_name[name] for name in pair]
    return []


def _title_and_body(table: Table, mean_letters: Mapping[Field, float]) -> list[Field]:
    """Return the field that has a text's name or by far the most letters, after any title that stands beside it.

    `mean_letters` has the candidates, each with the average number of letters in its filled cells.
    """
    fields = list(mean_letters)
    found = with_known_names(fields, TEXT_NAMES) or _with_most_letters(fields, table)
    titles = [
        field for field in fields if short_name(field) in TITLE_NAMES and mean_letters[field] > _LETTERS_OF_A_TEXT
    ]
    bodies = [field for field in found if field not in titles]
    body = _only_texts(bodies or found, table)
    for title in titles:
        if title != body and _parent_name(title) == _parent_name(body):
            return [title, body]
    return [body]


def _with_most_letters(fields: Sequence[Field], table: Table) -> list[Field]:
    """Return the fields that have more than half as many letters in all as the one that has the most."""
    # Totals are compared, so that a column with a few long values does not compete.
    totals = {field: sum(map(_count_letters, field.sample(table))) for field in fields}
    most = max(totals.values(), default=0)
    return [field for field in fields if totals[field] > most / 2]


def _only_texts(candidates: Sequence[Field], table: Table) -> Field:
    """Return the one candidate for the texts. If there are none or several, the user is asked to choose."""
    if len(candidates) == 1:
        return candidates[0]
    columns = listed(table.columns, 30)
    if not candidates:
        # The likelier cause comes first, since naming one of these may only take the labels away.
        raise InputError(f"{table.source} has no text column among {columns}. Add one, or name it with --text-column.")
    raise InputError(
        f"{table.source} could have its texts in any of {listed(field.name for field in candidates)}. "
        f"Its columns are {columns}. Choose one or several with --text-column."
    )


def _parent_name(field: Field) -> str:
    """Return a field's dotted name without its last part, which is blank for a plain column."""
    return field.name.rpartition(".")[0]


def _holds_no_texts(field: Field, table: Table) -> bool:
    """Return whether a field mostly holds objects, ids or a few codes. Under a text's name, any string is a text."""
    filled = [value for value in field.sample(table) if is_filled(value)]
    if short_name(field) in _ANY_TEXT_NAME:
        return mostly(lambda value: not isinstance(value, str) and _is_nested(value), filled)
    if mostly(_is_nested, filled):
        return True
    codes = [value for value in filled if isinstance(value, str) and _CODE.fullmatch(value)]
    if len(codes) <= len(filled) / 2:
        return False
    are_ids = mostly(lambda code: re.search(r"\d", code), codes)
    are_few = len(set(codes)) <= len(codes) / 10
    return are_ids or are_few


def _is_nested(value: object) -> bool:
    """Return whether a value is an object or a list of lists, or one written out."""
    return NESTED.match(cell_text(value)) is not None


def _holds_text(field: Field, table: Table) -> bool:
    """Return whether a field has strings under a text's name, or several words a row. Ids and dates have neither."""
    strings = [value for value in field.sample(table) if isinstance(value, str) and value.strip()]
    if strings and short_name(field) in _ANY_TEXT_NAME:
        return True
    # Some languages put no spaces between their words.
    phrases = [value for value in strings if " " in value or not value.isascii()]
    return len(phrases) > len(strings) / 2 and _mean_letters(phrases) > _LETTERS_OF_A_TEXT


def _is_constant(texts: list[str]) -> bool:
    """Return whether at least two texts are not blank, and all of those are the same."""
    filled = (text for text in texts if text.strip())
    first = next(filled, None)
    second = next(filled, None)
    return second is not None and first == second and all(text == first for text in filled)


def _count_letters(value: object) -> int:
    """Count the letters among a string's first thousand characters. Any other value has none."""
    return len(list(filter(str.isalpha, value[:1000]))) if isinstance(value, str) else 0


def _mean_letters(values: Sequence[object]) -> float:
    """Return the average number of letters in the values that are strings and not blank, or 0 if there are none."""
    texts = [value for value in values if isinstance(value, str) and value.strip()]
    return sum(map(_count_letters, texts)) / max(len(texts), 1)
