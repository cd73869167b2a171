"""What `hf-lld predict` does."""

import logging
from collections.abc import Sequence

from accelerate import PartialState

from hf_lld.classification.models import load_trained_classifier, model_texts
from hf_lld.classification.prediction import classify
from hf_lld.classification.text_columns import read_like
from hf_lld.distributed import is_main_process
from hf_lld.io.storage import require_own_file
from hf_lld.io.table_writing import require_table_format, write_table
from hf_lld.labels.options import ReadingOptions

logger = logging.getLogger(__name__)


def predict_file(model_name: str, source: str, output: str, reading: ReadingOptions, split: str) -> int:
    """Write the rows of `source` with `predicted_label` and `confidence` added. Returns how many there are."""
    require_table_format(output)
    require_own_file(output, [source])
    model, tokenizer = load_trained_classifier(model_name)
    rows = read_like(source, reading, getattr(model.config, "text_columns", []), split, need_labels=False)
    assert rows.origin is not None
    classes, confidences = classify(model.to(PartialState().device), tokenizer, *model_texts(rows))

    columns: dict[str, Sequence[object]] = dict(rows.origin.table.columns)
    added: dict[str, Sequence[object]] = {
        "predicted_label": [model.config.id2label[position] for position in classes.tolist()],
        "confidence": confidences.round(6).tolist(),
    }
    for name, values in added.items():
        if name in columns:
            kept_as = f"input_{name}"
            while kept_as in columns:
                kept_as = f"input_{kept_as}"
            logger.warning(f"The input's own column {name!r} is kept as {kept_as!r}.")
            columns = {kept_as if key == name else key: column for key, column in columns.items()}
        columns[name] = values
    if is_main_process():
        write_table(output, columns)
    return len(rows)
