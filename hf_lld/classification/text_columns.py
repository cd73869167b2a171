"""Reading new rows by the text columns that a model was trained on."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from hf_lld.errors import InputError
from hf_lld.io.tables import read_table
from hf_lld.labels.crowd.columns import without_absent_annotators
from hf_lld.labels.fields import find_field
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading import table_rows
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)


def read_like(
    source: str, options: ReadingOptions, trained_on: Sequence[str], split: str, need_labels: bool
) -> LabelledTexts:
    """Read the columns `trained_on`, unless the options name others. Only a lone column may go by another name."""
    table = read_table(source, encoding=options.encoding, split=split)
    missing = [name for name in trained_on if find_field(table, name) is None]
    if not options.text_column and not missing:
        options = replace(options, text_column=trained_on)
    elif not options.text_column and len(trained_on) > 1:
        raise InputError(
            f"The model reads the columns {listed(trained_on)}, and {source} lacks {listed(missing)}. "
            "Name their counterparts in that order, with a --text-column for each."
        )
    rows = table_rows(table, without_absent_annotators(options, table), need_labels)
    if trained_on and len(rows.columns) != len(trained_on):
        logger.warning(
            f"The model reads {counted(len(trained_on), 'text column')} ({listed(trained_on)}), and {source} gives it "
            f"{len(rows.columns)} ({listed(rows.columns)}), so it may do worse. Choose with --text-column."
        )
    return rows
