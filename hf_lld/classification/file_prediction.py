"""What `hf-lld predict` does."""

import logging
from pathlib import Path
from typing import Any

from accelerate import PartialState

from hf_lld.classification.models import load_trained_classifier
from hf_lld.classification.prediction import classify
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.io.storage import require_writable
from hf_lld.io.table_writing import require_table_format, write_table
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading import read_rows

logger = logging.getLogger(__name__)


def predict_file(model_name: str, source: str, output: str, reading: ReadingOptions, split: str) -> int:
    """Write the rows of `source` with `predicted_label` and `confidence` added. Returns how many there are."""
    require_table_format(output)
    require_writable(output)
    if Path(output).is_dir() or Path(output).resolve() == Path(source).resolve():
        raise InputError(f"--output {output} is a folder or the input itself. Name a new file.")
    rows = read_rows(source, reading, split=split, need_labels=False)
    assert rows.origin is not None
    model, tokenizer = load_trained_classifier(model_name)
    classes, confidences = classify(model.to(PartialState().device), tokenizer, rows.texts)

    columns: dict[str, Any] = dict(rows.origin.table.columns)
    added = {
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
