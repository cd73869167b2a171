"""What `hf-lld predict` does."""

from transformers import AutoConfig

from hf_lld.classification.models import load_trained_classifier, ready_to_predict
from hf_lld.distributed import is_main_process
from hf_lld.io.hub import explain_load_errors
from hf_lld.io.storage import require_own_file
from hf_lld.io.table_writing import require_room, require_table_format, with_added_columns, write_table
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.held_out import read_like
from hf_lld.trainers.kinds.choosing import kind_of_saved_model


def predict_file(model_name: str, source: str, output: str, reading: ReadingOptions, split: str) -> int:
    """Write the rows of `source` with `predicted_label` and `confidence` added. Returns how many there are."""
    require_table_format(output)
    require_own_file(output, [source])
    with explain_load_errors(model_name):
        kind = kind_of_saved_model(AutoConfig.from_pretrained(model_name))
    model, tokenizer = load_trained_classifier(model_name, kind.model_class)
    rows = read_like(source, reading, getattr(model.config, "text_columns", []), split, kind.task, need_labels=False)
    assert rows.origin is not None
    require_room(output, rows.origin.table.columns)
    kind.report_cut_rows(tokenizer, rows, "row")
    labels, confidences = kind.predict(ready_to_predict(model), tokenizer, rows)
    if is_main_process():
        added = kind.prediction_columns(rows, labels, confidences)
        write_table(output, with_added_columns(rows.origin.table.columns, added))
    return len(rows)
