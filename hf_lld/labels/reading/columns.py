"""Finding the texts and the labels among a table's fields."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.headers import LABEL_NAMES, MOST_ROWS_ABOVE, TEXT_NAMES, WORD_TAG_NAMES, name_key
from hf_lld.io.tables import Table
from hf_lld.labels.fields import Field, LabelField, find_field, parsed
from hf_lld.labels.kinds.lists import items_of
from hf_lld.labels.kinds.spans import holds_spans
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.exports import Layout, leaves
from hf_lld.labels.reading.shapes import TICKS, holds_no_texts, is_object, mostly
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

Named = TypeVar("Named", Field, LabelField)

_PAIRS = (
    *(("text", "text_pair"), ("text1", "text2"), ("text_a", "text_b"), ("premise", "hypothesis")),
    *(("sentence1", "sentence2"), ("sentence_a", "sentence_b"), ("question1", "question2"), ("question", "sentence")),
)
_TITLES = ("title", "headline", "subject")
_ANY_TEXT_NAME = frozenset(chain(*TEXT_NAMES, *_PAIRS, _TITLES))
_ANY_LABEL_NAME = frozenset(chain(*LABEL_NAMES))
_LETTERS_OF_A_TEXT = 12
PERSON = "annotator|worker|rater|coder|judge|labell?er|reviewer"
# The values of these repeat as classes do.
_BOOKKEEPING = re.compile(rf"_.*|.*_(by|at)|(.*[_:])?({PERSON}|user|session)s?_?(id|name)?|split|timestamp")
_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
# The flag that names the column of each role.
FLAGS = {
    "text": "--text-column",
    "label": "--label-column",
    "id": "--id-column",
    "annotator": "--annotator-column",
    "prediction": "--prediction-column",
    "second opinion": "--second-opinion",
}
WORD_NAMES = ("tokens", "words", "text", "sentence")


def require_field(table: Table, name: str, role: str) -> Field:
    if (field := find_field(table, name)) is None:
        raise InputError(
            f"{table.source} has no column {name!r}. Its columns are {listed(table.columns, 30)}. "
            f"Choose one with {FLAGS[role]}."
        )
    return field


def named_labels(table: Table, layout: Layout, name: str) -> LabelField:
    """An export's question, by its own name or by that of its column, or else any field."""
    if found := [labels for labels in layout.labels if name_key(labels.name) == name_key(name) and layout.tool]:
        return found[0]
    field = require_field(table, name, "label")
    return _only([labels for labels in layout.labels if labels.field == field] or [LabelField(field)], table, "label")


def find_labels(table: Table, layout: Layout, taken: Sequence[Field]) -> LabelField:
    """By its name, else by its spans, else by values that repeat. Several inside one object give that object."""
    if layout.refusal:
        raise InputError(f"{table.source} {layout.refusal}")
    candidates = [labels for labels in layout.labels if labels.field not in taken]
    if not candidates:
        raise InputError(_no_labels_beside_texts(table))
    if layout.tool and len(candidates) == 1:
        return candidates[0]
    found = with_known_names(candidates, LABEL_NAMES)
    if not (found := found or [labels for labels in candidates if holds_spans(labels.field.sample(table))]):
        for labels in (labels for labels in candidates if not _BOOKKEEPING.fullmatch(_short_name(labels))):
            filled = [text for text in map(cell_text, labels.answers(table).label) if text.strip()]
            found += [labels] if 2 <= len(set(filled)) <= 0.75 * len(filled) else []
    # `clean` leaves the labels that it found beside those that it corrected.
    found = [labels for labels in found if not labels.name.endswith("original_label")] or found
    found = [labels for labels in found if not _holds_spills(labels.field, table)] or found
    outer = {Field(own.field.column, own.field.keys[:-1]) if own.field.keys else own for own in found}
    if len(found) > 1 and len(outer) == 1 and not layout.tool and isinstance(whole := outer.pop(), Field):
        return LabelField(whole)
    chosen = _only(found, table, "label")
    if others := [labels.name for labels in candidates if labels != chosen and not labels.holds_labels]:
        logger.warning(f"Left out the answers to {listed(others)}. Choose a question with --label-column.")
    return chosen


def _no_labels_beside_texts(table: Table) -> str:
    """There is no column left to choose, so the message must not advise choosing one."""
    problem = f"{table.source} has no label column: it has only {listed(table.columns)}."
    if len(table.columns) > 1:
        return f"{problem} Add a column called 'label'."
    return (
        f"{problem} Add one. If each line holds its label too, put a tab between the label and the text. "
        f"If there are title rows, at most {MOST_ROWS_ABOVE} may stand above the header."
    )


def _holds_spills(field: Field, table: Table) -> bool:
    """Whether it has no name and few values, as where an unquoted comma has pushed the end of a text aside."""
    if not _UNNAMED.fullmatch(field.name):
        return False
    return not mostly([text.strip() for text in field.texts(table)])


def labels_inside(table: Table, labels: LabelField) -> list[LabelField]:
    """If the labels are objects: the one value in them that is a class, or all if each is 0 or 1, as tags are."""
    cells = [cell for cell in labels.field.sample(table) if cell_text(cell).strip()]
    if not labels.holds_labels or not mostly(list(map(is_object, cells))) or holds_spans(cells):
        return [labels]
    objects = [parsed(cell) for cell in cells if isinstance(parsed(cell), dict)]
    inside = [replace(labels, field=field) for field in sorted(leaves(labels.field, objects), key=str)]
    if all(cell_text(cell) in ("", *TICKS) for own in inside for cell in own.field.sample(table)):
        return inside
    named = [own for own in inside if _short_name(own) in _ANY_LABEL_NAME]
    return [find_labels(table, Layout("objects", [], named or inside), [])]


def find_texts(table: Table, layout: Layout, taken: Sequence[Field], *, is_labelled: bool) -> list[Field]:
    """The field of the texts, a pair of them, or a title and a body. A notice names any others that hold text."""
    fields = [field for field in layout.texts if field not in taken and name_key(field.name) not in _ANY_LABEL_NAME]
    unfit = [own for own in fields if holds_no_texts(own.sample(table), _short_name(own) in _ANY_TEXT_NAME)]
    fields = [field for field in fields if field not in unfit]
    constant = [field for field in fields if _is_constant(field.texts(table))]
    if not is_labelled:
        # Rows to predict may well be copies of one text.
        constant = [field for field in constant if name_key(field.name) not in TEXT_NAMES[0] + TEXT_NAMES[1]]
    letters = {field: _mean_letters(field.sample(table)) for field in fields if field not in constant}
    if (constant or unfit) and not any(letters.values()) and not with_known_names(list(letters), TEXT_NAMES):
        kinds = {"holds ids, codes or objects": unfit, "is the same in every row": constant}
        causes = "; ".join(f"{listed(field.name for field in own)} {kind}" for kind, own in kinds.items() if own)
        raise InputError(f"{table.source} has no text column: {causes}. Add the texts, or choose with --text-column.")
    by_name = {_short_name(field): field for field in reversed(list(letters)) if letters[field]}
    pairs = [pair for pair in _PAIRS if by_name.keys() >= set(pair) and ("text" in pair or "text" not in by_name)]
    # Models that remember no columns were trained on a body alone.
    first = 0 if is_labelled else -1
    chosen = [by_name[name] for name in pairs[0]] if pairs else _title_and_body(table, letters)[first:]
    if same := [field.name for field in constant if _short_name(field) in _ANY_TEXT_NAME]:
        logger.warning(f"Left out {listed(same)}, which is the same in every row.")
    if others := [field.name for field in letters if field not in chosen and _holds_text(field, table)]:
        logger.warning(f"Left out the texts in {listed(others)}. To read several columns, repeat --text-column.")
    return chosen


def find_words(table: Table, options: ReadingOptions, need_labels: bool) -> tuple[Field, LabelField | None] | None:
    """The lists of words and of their tags, if the table has a tag for each word."""
    if len(options.text_column) > 1 or len(options.label_column) > 1:
        return None
    fields = (find_field(table, name) for name in options.text_column or WORD_NAMES)
    if not (words := next((field for field in fields if field and _holds_lists(field, table)), None)):
        return None
    if not need_labels:
        return words, None
    fields = (find_field(table, name) for name in options.label_column or WORD_TAG_NAMES)
    if not (tags := next(filter(None, fields), None)):
        lists = [name for name in table.columns if _holds_lists(Field(name), table)]
        if options.label_column or len(lists) < 2:
            return None
        raise InputError(f"{table.source} could have its tags in any of {listed(lists)}. Choose with --label-column.")
    pairs = zip(map(items_of, words.sample(table)), map(items_of, tags.sample(table)), strict=True)
    fitting = [len(own or ()) == len(entries) for own, entries in pairs if entries]
    # Texts may come with their tokens, and still have one label or a few tags.
    has_texts = not options.text_column and table.find_column("text")
    if not fitting or (has_texts and 2 * sum(fitting) <= len(fitting)):
        return None
    if not options.label_column and name_key(tags.name) not in WORD_TAG_NAMES[:2]:
        logger.warning(f"Reading the tags of {table.source} from {tags.name!r}. Choose with --label-column.")
    return words, LabelField(tags)


def _holds_lists(field: Field, table: Table) -> bool:
    """Whether most of its cells are lists of plain values."""
    lists = [items_of(cell) for cell in field.sample(table) if cell_text(cell)]
    plain = [own for own in lists if own is not None and not any(isinstance(each, dict | list) for each in own)]
    return 2 * len(plain) > len(lists)


def with_known_names(candidates: Sequence[Named], tiers: Sequence[tuple[str, ...]]) -> list[Named]:
    """Those of the best tier. The last part of a dotted name counts only if it is of the first."""
    for tier in tiers:
        if found := [field for field in candidates if name_key(field.name) in tier]:
            return found
    return [field for field in candidates if _short_name(field) in tiers[0]]


def _title_and_body(table: Table, letters: Mapping[Field, float]) -> list[Field]:
    """The field that has a text's name or by far the most letters, after any title that stands beside it."""
    # Blank cells count, so that a column with a few long values does not compete.
    totals = {field: sum(map(_letters, field.sample(table))) for field in letters}
    most = max(totals.values(), default=0)
    found = with_known_names(list(letters), TEXT_NAMES) or [field for field in totals if totals[field] > most / 2]
    titles = [field for field in letters if _short_name(field) in _TITLES and letters[field] > _LETTERS_OF_A_TEXT]
    body = _only([field for field in found if field not in titles] or found, table, "text")
    parent = body.name.rpartition(".")[0]
    beside = [title for title in titles if title != body and title.name.rpartition(".")[0] == parent]
    return [*beside[:1], body]


def _short_name(field: Field | LabelField) -> str:
    return name_key(field.name.rpartition(".")[2])


def _is_constant(texts: list[str]) -> bool:
    filled = (text for text in texts if text.strip())
    first, second = next(filled, None), next(filled, None)
    return second is not None and first == second and all(text == first for text in filled)


def _letters(value: object) -> int:
    return sum(map(str.isalpha, value[:1000])) if isinstance(value, str) else 0


def _mean_letters(values: Sequence[object]) -> float:
    texts = [value for value in values if isinstance(value, str) and value.strip()]
    return sum(map(_letters, texts)) / max(len(texts), 1)


def _holds_text(field: Field, table: Table) -> bool:
    """Whether it has a text's name or several words a row. Long ids and dates have neither."""
    values = [value for value in field.sample(table) if isinstance(value, str) and value.strip()]
    worded = [value for value in values if " " in value or not value.isascii()]
    is_prose = 2 * len(worded) > len(values) and _mean_letters(worded) > _LETTERS_OF_A_TEXT
    return is_prose or (bool(values) and _short_name(field) in _ANY_TEXT_NAME)


def _only(candidates: Sequence[Named], table: Table, role: str) -> Named:
    if len(candidates) == 1:
        return candidates[0]
    if role == "text" and not candidates:
        # The likelier cause comes first, since naming one of these may only take the labels away.
        columns = listed(table.columns, 30)
        raise InputError(f"{table.source} has no text column among {columns}. Add one, or name it with --text-column.")
    names = listed(field.name for field in candidates)
    problem = f"could have its {role}s in any of {names}" if candidates else f"has no {role} column"
    choice = "Choose with --text-column, which may be repeated" if role == "text" else "Choose one with --label-column"
    if role == "label" and candidates:
        choice += ", or repeat that for each annotator or tag"
    raise InputError(f"{table.source} {problem}. Its columns are {listed(table.columns, 30)}. {choice}.")


def are_paired(names: Collection[str]) -> bool:
    """Whether text columns hold separate texts, and not one text with its title."""
    return sum(name_key(name).rpartition(".")[2] not in _TITLES for name in names) > 1
