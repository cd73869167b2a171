"""What `hf-lld clean` writes."""

import codecs
import logging
import re
from pathlib import Path

import numpy as np

from hf_lld.audit.api import LabelAudit
from hf_lld.audit.output.applying import changed_cells, corrected_answers, corrected_classes, edits_of
from hf_lld.audit.output.filling import filling_of
from hf_lld.errors import InputError
from hf_lld.io import conll
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.io.decoding import read_bytes
from hf_lld.io.storage import write_text
from hf_lld.io.table_writing import AnyColumns, escape_formula, require_room, write_table
from hf_lld.labels.cleaned import cleaned_columns
from hf_lld.labels.kinds.lists import items_of
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.reading.columns import find_words
from hf_lld.labels.rewriting import edited_columns
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

_DELIMITED = re.compile(r".*\.(csv|tsv|tab)(\.gz)?", re.IGNORECASE)


def require_fitting_output(data: LabelledTexts, output: str) -> None:
    """Refuse, before the audit, an output file whose format cannot hold the cleaned table."""
    if output.lower().endswith(conll.SUFFIXES) and not isinstance(data.task, WordTask):
        raise InputError(f"{output} would be a CoNLL file, which needs a tag for each word. Write JSON Lines or CSV.")
    assert data.origin is not None and data.origin.labels is not None
    table = data.origin.table
    require_room(output, table.columns)
    if data.is_reviewed.any():
        # A reviewer may have added a class or a tag that the table has no way to write. Working out the
        # changed cells raises if so.
        labels = data.origin.labels
        changed_cells(table, labels, corrected_answers(data, data.labels, labels.answers(table).by_row(table)))


def write_cleaned(audit: LabelAudit, output: str, drop: bool, fill: bool = False) -> str:
    """Write the table that an audit read, with its labels corrected. Returns what was done, in words."""
    origin = audit.data.origin
    assert origin is not None and origin.labels is not None
    table = origin.table
    filling = filling_of(audit, fill)
    classes = corrected_classes(audit, filling.rows)
    edits = edits_of(audit, table, origin.labels, table.columns, drop, filling.rows)
    columns = edited_columns(table, edits)
    if output.lower().endswith(conll.SUFFIXES):
        _write_conll(output, columns, audit.data, classes, edits.kept)
    else:
        write_like_input(output, columns, table.source)

    is_changed = _changed_rows(audit.data, classes) & ~filling.rows
    changed = int(np.count_nonzero((is_changed & audit.data.is_labelled)[edits.kept]))
    added = int(np.count_nonzero((is_changed & ~audit.data.is_labelled)[edits.kept]))
    junk = int(np.count_nonzero(audit.data.dropped))
    outcomes = [f"{counted(changed, 'label')} changed"]
    if added:
        outcomes.append(f"{added:,} added by reviews")
    if fill:
        outcomes.append(f"{np.count_nonzero(filling.rows):,} filled in")
    if drop:
        outcomes.append(f"{counted(len(audit) - len(edits.kept) - junk, 'flagged row')} dropped")
    if junk:
        outcomes.append(f"{counted(junk, 'row')} left out as junk")
    if len(outcomes) > 2:
        outcomes = [", ".join(outcomes[:-1]), outcomes[-1]]
    written = f"Wrote {counted(len(edits.kept), 'row')} to {output}, with {' and '.join(outcomes)}."
    return f"{written} {filling.notice}".rstrip()


def _changed_rows(data: LabelledTexts, classes: np.ndarray) -> np.ndarray:
    """Say whether each row's label differs from the given one, once its items have these `classes`."""
    is_changed = data.task.any_item(classes != data.given)
    if isinstance(data.task, WordTask) and data.task.spans:
        # A review may move the end of a span within a word, which changes no word's tag.
        is_changed |= np.array([row.is_moved_by_review for row in data.task.spans]) & data.is_labelled
    return is_changed


def _write_conll(output: str, columns: AnyColumns, data: LabelledTexts, classes: np.ndarray, kept: np.ndarray) -> None:
    """Write the cleaned table as a CoNLL file. `columns` have only the `kept` rows, and `classes` every word's tag."""
    origin = data.origin
    assert origin is not None
    table = origin.table
    lists = {name: [items_of(cell) or cell for cell in plain_values(columns[name])] for name in table.columns}
    for name in cleaned_columns(table).names:
        del lists[name]
    task, items = data.task.select(kept)
    if isinstance(task, WordTask) and find_words(table, origin.options, need_labels=True) is None:
        # The table has whole texts, which such a file cannot hold.
        lists = {"tokens": list(task.words), "labels": list(task.names(classes[items], data.classes))}
    separator = " " if _is_spaced_conll(table.source) else "\t"
    write_text(output, conll.conll_text(lists, separator, origin.label_column))
    if data.is_reviewed.any():
        logger.warning(
            "A CoNLL file cannot record which sentences were reviewed, so a later run on it needs the same --reviewed. "
            "A JSON Lines file would record that."
        )


def write_like_input(output: str, columns: AnyColumns, source: str) -> None:
    """Write a table whose cells came from `source`. A CSV or TSV file follows that file's conventions."""
    if not _DELIMITED.fullmatch(output):
        write_table(output, columns)
        return
    # A cell that came from a CSV file goes back as it was. Any other must not turn into a formula there.
    escape = not _DELIMITED.fullmatch(source)
    # A source in any other encoding probably came from a spreadsheet, which needs a byte-order mark to show accents.
    write_table(output, columns, escape=escape, for_excel=not _is_bare_utf8(source))
    cells = (cell_text(cell) for column in columns.values() for cell in column)
    if escape and any(escape_formula(cell) != cell for cell in cells):
        logger.warning(
            f"Texts that start like a formula got an apostrophe in {output}, so that a spreadsheet does not run them. "
            "To keep them unchanged, write another format, such as JSON Lines."
        )


def _is_spaced_conll(source: str) -> bool:
    """Say whether a file is CoNLL with spaces, and not tabs, between its columns."""
    text = _content(source).decode(errors="replace")
    return "\t" not in text and (source.lower().endswith(conll.SUFFIXES) or conll.looks_like_conll(text))


def _is_bare_utf8(source: str) -> bool:
    """Say whether a file is UTF-8 without a byte-order mark."""
    content = _content(source)
    return not content.startswith(codecs.BOM_UTF8) and content.decode(errors="replace").encode() == content


def _content(source: str) -> bytes:
    """Return a file's bytes, or none if the source is not a local file."""
    return read_bytes(source) if Path(source).is_file() else b""
