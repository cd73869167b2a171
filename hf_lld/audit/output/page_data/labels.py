"""Labels as the page holds them, which is as the strings that stand in a reviewed file."""

from typing import Any

import numpy as np

from hf_lld.audit.output.page_data.encoding import compact_json
from hf_lld.audit.review.queue import Queue
from hf_lld.labels.kinds.spans import SpannedText
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.reviews.lines import picked_names
from hf_lld.labels.task import RowLabel, Task
from hf_lld.labels.texts import LabelledTexts


def label_text(label: RowLabel, task: Task) -> str | None:
    """Write a row's label exactly as the page's scripts do, since they compare labels as strings."""
    if label is None or isinstance(label, str):
        return label
    if isinstance(task, TagTask):
        # JavaScript sorts by UTF-16 units.
        label = sorted(label, key=lambda tag: tag.encode("utf-16-be", "surrogatepass"))
    return compact_json(label).decode()


def queue_entries(queue: Queue) -> list[dict[str, Any]]:
    """Return a record for each row of a queue: its number, how it was picked, and its position."""
    columns = zip(queue.item.tolist(), picked_names(queue.picked), queue.position.tolist(), strict=True)
    return [{"row": row, "picked": picked, "position": position} for row, picked, position in columns]


def review_entries(data: LabelledTexts) -> list[dict[str, Any]]:
    """List the reviewed rows as `queue_entries` does, each with its `label`, and then the rows that are `junk`."""
    reviews = data.reviews
    rows, first_entries = np.unique(data.task.row_of(reviews.item), return_index=True)
    entries = queue_entries(Queue(rows, reviews.picked[first_entries], reviews.position[first_entries]))
    task, items = data.task.select(rows)
    labels = [label_text(label, task) for label in task.names(data.reviewed[items], data.classes)]
    if isinstance(task, WordTask) and task.spans:
        labels = [_moved_spans(text) or label for text, label in zip(task.spans, labels, strict=True)]
    labelled = [{**entry, "label": label} for entry, label in zip(entries, labels, strict=True)]

    junk_entries = queue_entries(Queue(data.drops.item, data.drops.picked, data.drops.position))
    return labelled + [{**entry, "label": None, "junk": True} for entry in junk_entries]


def _moved_spans(text: SpannedText) -> str | None:
    """Write a review's spans in the file's unit, if its tags alone would put one of them elsewhere.

    Tags stand for the given span on the same words, or else for those words whole.
    """
    given_places = {text.words_of(span): (span.start, span.end) for span in text.given}
    spans = [span for span in text.reviewed if text.words_of(span)]
    is_moved = False
    for span in spans:
        words = text.words_of(span)
        whole_words = (text.bounds[words[0], 0], text.bounds[words[-1], 1])
        is_moved |= (span.start, span.end) != given_places.get(words, whole_words)
    if not is_moved:
        return None
    offsets = text.unit.offsets(text.text)
    return compact_json([[offsets[span.start], offsets[span.end], span.kind] for span in spans]).decode()
