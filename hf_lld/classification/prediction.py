"""What `hf-lld predict` does. It holds one part of a large file at a time."""

from collections.abc import Iterator
from contextlib import nullcontext

from tqdm.auto import tqdm
from transformers import AutoConfig, PretrainedConfig, PreTrainedTokenizerBase

from hf_lld.classification.models import Classifier, load_trained_classifier, ready_to_predict
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.io.hub import explain_load_errors
from hf_lld.io.parts.reading import read_in_parts, without_notices
from hf_lld.io.parts.writing import FORMATS_IN_PARTS, write_parts
from hf_lld.io.storage import require_own_file
from hf_lld.io.table_writing import AnyColumns, require_room, require_table_format, with_added_columns, write_table
from hf_lld.io.tables import read_table
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.text_checks import TextChecks
from hf_lld.labels.reading.to_predict import RowsToPredict
from hf_lld.trainers.kinds.choosing import kind_of_saved_model
from hf_lld.trainers.kinds.kind import LabelKind, report_cut_rows

PROBABILITY_PREFIX = "probability_"


def predict_file(
    model_name: str, source: str, output: str, reading: ReadingOptions, split: str, *, probabilities: bool = False
) -> int:
    """Write the rows of `source` with `predicted_label` and `confidence` added, and return how many there are.

    With `probabilities`, each class or tag also gets a column. The whole input is checked before any row is predicted.

    Raises:
        InputError: If the model, the input or the output's name cannot be used. An earlier output is then left alone.
    """
    is_written_in_parts = require_table_format(output) in FORMATS_IN_PARTS
    require_own_file(output, [source])
    with explain_load_errors(model_name):
        config = AutoConfig.from_pretrained(model_name)
    kind = kind_of_saved_model(config)
    probability_columns = _probability_columns(config, kind, model_name) if probabilities else []
    model, tokenizer = load_trained_classifier(model_name, kind.model_class)

    parts = read_in_parts(source, encoding=reading.encoding, split=split) if is_written_in_parts else None
    table = parts or read_table(source, encoding=reading.encoding, split=split)
    rows = RowsToPredict(table, reading, getattr(config, "text_columns", []), kind.task)
    count = _check_rows(rows, source, output, kind, tokenizer)
    predicted = _predicted_parts((ready_to_predict(model), tokenizer), kind, rows, count, probability_columns)
    if not is_main_process():
        # The other processes have their share of each part to compute.
        for _ in predicted:
            pass
    elif is_written_in_parts:
        write_parts(output, predicted)
    else:
        [whole] = predicted
        write_table(output, whole)
    return count


def _probability_columns(config: PretrainedConfig, kind: LabelKind, model_name: str) -> list[str]:
    """Name a column for each of the model's outputs, and refuse a model for which there can be none."""
    if not kind.has_row_probabilities:
        raise InputError(f"{model_name} tags words, so a row has no probability for each class. Drop --probabilities.")
    names = [f"{PROBABILITY_PREFIX}{config.id2label[output]}" for output in range(config.num_labels)]
    if len(set(names)) < len(names):
        raise InputError(f"{model_name} gives two outputs one name. Mend id2label in its config.json.")
    return names


def _check_rows(
    rows: RowsToPredict, source: str, output: str, kind: LabelKind, tokenizer: PreTrainedTokenizerBase
) -> int:
    """Refuse rows that cannot be predicted or written, give the notices on the others, and return their number."""
    checks = TextChecks(source)
    cut_rows = 0
    for part, data in rows:
        checks.add(data)
        require_room(output, part.columns)
        cut_rows += kind.count_cut_rows(tokenizer, data)
    checks.finish()
    report_cut_rows(tokenizer, cut_rows, checks.rows, "row")
    return checks.rows


def _predicted_parts(
    classifier: Classifier, kind: LabelKind, rows: RowsToPredict, count: int, probability_columns: list[str]
) -> Iterator[AnyColumns]:
    """Yield each part of the input, which has `count` rows in all, with the predictions beside its own columns."""
    with tqdm(total=count, desc="Predicting", unit="row", leave=False, delay=2, disable=not is_main_process()) as bar:
        for number, (part, data) in enumerate(rows):
            predictions = kind.predict(*classifier, data)
            added = kind.prediction_columns(data, predictions)
            if probability_columns:
                assert predictions.probabilities is not None
                by_class = predictions.probabilities.T.astype(float).round(6).tolist()
                added |= zip(probability_columns, by_class, strict=True)
            with nullcontext() if number == 0 else without_notices():
                columns = with_added_columns(part.columns, added)
            yield columns
            bar.update(len(part))
