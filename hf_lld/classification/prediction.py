"""What `hf-lld predict` does."""

from collections.abc import Sequence

from accelerate import PartialState
from transformers import AutoConfig

from hf_lld.classification.kinds import kind_of_model
from hf_lld.classification.models import load_trained_classifier
from hf_lld.distributed import is_main_process
from hf_lld.io.hub import explain_load_errors
from hf_lld.io.storage import require_own_file
from hf_lld.io.table_writing import require_room, require_table_format, with_added_columns, write_table
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.held_out import read_like


def predict_file(model_name: str, source: str, output: str, reading: ReadingOptions, split: str) -> int:
    """Write the rows of `source` with `predicted_label` and `confidence` added. Returns how many there are."""
    require_table_format(output)
    require_own_file(output, [source])
    with explain_load_errors(model_name):
        kind = kind_of_model(AutoConfig.from_pretrained(model_name))
    model, tokenizer = load_trained_classifier(model_name, kind.model_class)
    rows = read_like(source, reading, getattr(model.config, "text_columns", []), split, kind.task, need_labels=False)
    assert rows.origin is not None
    require_room(output, rows.origin.table.columns)
    kind.report_cut_rows(tokenizer, rows, "row")
    labels, confidences = kind.predict(model.to(PartialState().device), tokenizer, rows)

    added: dict[str, Sequence[object]] = {"predicted_label": labels, "confidence": confidences.round(6).tolist()}
    if isinstance(rows.task, WordTask) and rows.task.spans:
        spans = [row.entries(tags or [], [0, 0, ""]) for row, tags in zip(rows.task.spans, labels, strict=True)]
        added = {"tokens": rows.task.words, **added, "predicted_spans": spans}
    if is_main_process():
        write_table(output, with_added_columns(rows.origin.table.columns, added))
    return len(rows)
