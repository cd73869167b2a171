"""Read cells that hold any number of tags for each text."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.classes import MAX_CLASSES, class_names, class_order, numbered_classes
from hf_lld.labels.kinds.list_format import ListFormat
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.task import RowLabel
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

# The audit needs about 200 bytes for each pair of a row and a tag.
MAX_ITEMS = 50_000_000


def with_tags(
    data: LabelledTexts, cells: Sequence[object], options: ReadingOptions, source: str, tags: Sequence[str] = ()
) -> LabelledTexts:
    """Return the unlabelled rows of `data` with the tags that `cells` hold, in any `ListFormat`.

    If each tag has a column of its own, `tags` has their names. Otherwise the tags are those that occur.
    """
    list_format = ListFormat.of(cells, options.label_separator)
    lists = [list_format.entries(cell, f"Row {row} of {source}") for row, cell in enumerate(cells)]
    _report_rows_without_tags(lists, options, source, are_zeros_and_ones=bool(tags or list_format.width))
    class_of: dict[object, str]
    if tags:
        class_of = {tag: tag for tag in tags}
        classes = list(tags)
    else:
        used = [entry for entries in lists for entry in entries or ()]
        # Each position in a list of zeros and ones is a tag, even if no row has it.
        class_of = _class_of_each_entry([*used, *range(list_format.width)], options)
        classes = class_order(class_of.values())
    if len(classes) > MAX_CLASSES or len(classes) * len(lists) > MAX_ITEMS:
        raise InputError(
            f"{source} has {len(classes):,} different tags in {len(lists):,} rows. The limits are {MAX_CLASSES:,} "
            f"tags, and {MAX_ITEMS:,} for tags times rows. Name the tags that matter with --classes."
        )
    task = TagTask(len(lists), len(classes), class_of=class_of, list_format=list_format)
    labels: list[RowLabel] = []
    for entries in lists:
        labels.append(None if entries is None else [class_of[entry] for entry in entries if entry in class_of])
    return replace(data, task=task).with_labels(classes, task.item_classes(labels, classes), lists)


def _report_rows_without_tags(
    lists: list[list[object] | None], options: ReadingOptions, source: str, are_zeros_and_ones: bool
) -> None:
    """Say how many blank cells were read as "no tag applies", and how many rows were set aside as unlabelled."""
    blank = lists.count([])
    if options.label_separator and blank:
        logger.warning(f"A blank label means that no tag applies, in {counted(blank, 'row')} of {source}.")
    unlabelled = lists.count(None)
    if unlabelled:
        advice = "" if are_zeros_and_ones else " To say that no tag applies, write []."
        logger.warning(f"Set aside {counted(unlabelled, 'unlabelled row')}.{advice}")


def _class_of_each_entry(entries: Sequence[object], options: ReadingOptions) -> dict[object, str]:
    """Map the entries of the user's lists to the names of their tags, commonest first. Leave out any that is no tag."""
    distinct = [entry for entry, _ in Counter(entries).most_common()]
    numbered = numbered_classes(distinct, options.classes)
    if numbered:
        return numbered
    names = class_names(list(map(cell_text, entries)), options, "tag")
    name_of = dict(zip(entries, names, strict=True))
    return {entry: name for entry in distinct if (name := name_of[entry]) is not None}
