"""`hf-lld predict` on a file that it reads in parts, and with `--probabilities`."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForSequenceClassification, BertForTokenClassification

from hf_lld.io.parts import reading
from hf_lld.io.table_writing import write_table
from hf_lld.io.tables import read_table
from hf_lld.trainers.kinds.classes import ClassKind
from tests.cli.commands import read_csv, run, write_csv
from tests.tiny import tiny_bert, tiny_tokenizer, topic_texts

TEXTS = [*topic_texts(50, classes=3)[0], "", "w1 " * 99]
MODELS = {
    "classes": {"id2label": {0: "a", 1: "b", 2: "c"}},
    "tags": {"id2label": {0: "a", 1: "b", 2: "c"}, "problem_type": "multi_label_classification"},
    "entities": {"id2label": {0: "O", 1: "B-X", 2: "I-X"}, "head": BertForTokenClassification},
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind, settings in MODELS.items():
        tiny_bert(num_labels=3, **settings).save_pretrained(folder / kind)
        tiny_tokenizer().save_pretrained(folder / kind)
    return folder


def use_small_parts(monkeypatch):
    monkeypatch.setattr(reading, "PART_CHARACTERS", 400)
    monkeypatch.setattr(reading, "PART_ROWS", 8)


def notices(capsys):
    return [line for line in capsys.readouterr().err.splitlines() if "row/s" not in line and "it/s" not in line]


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    ("source", "output"), [(".csv", ".jsonl"), (".jsonl", ".parquet"), (".parquet", ".json"), (".json", ".tsv")]
)
def test_parts_give_the_output_and_the_notices_of_the_whole_file(
    models, tmp_path, monkeypatch, capsys, kind, source, output
):
    data = tmp_path / f"in{source}"
    write_table(data, {"id": range(len(TEXTS)), "body": TEXTS, "confidence": ["high"] * len(TEXTS)})
    assert run("predict", models / kind, data, "--output", tmp_path / f"whole{output}") == 0
    whole_notices = notices(capsys)
    use_small_parts(monkeypatch)
    assert len(list(reading.read_in_parts(str(data)))) >= 7
    assert run("predict", models / kind, data, "--output", tmp_path / f"parts{output}") == 0
    assert notices(capsys) == whole_notices

    whole = read_table(tmp_path / f"whole{output}").columns
    in_parts = read_table(tmp_path / f"parts{output}").columns
    assert list(in_parts) == list(whole)
    # In float32, the other rows of a batch can change a row's last digit.
    assert list(map(float, in_parts.pop("confidence"))) == pytest.approx(
        list(map(float, whole.pop("confidence"))), abs=1e-4
    )
    assert in_parts == whole


def test_the_text_column_is_guessed_from_all_the_parts(models, tmp_path, monkeypatch):
    use_small_parts(monkeypatch)
    early = [("an early remark on this row", "")] * 10
    write_csv(tmp_path / "in.csv", ["remark", "story"], [*early, *(("", f"{text} " * 9) for text in TEXTS)])
    for name, flags in {"guessed": [], "named": ["--text-column", "story"]}.items():
        assert (
            run("predict", models / "classes", tmp_path / "in.csv", "--output", tmp_path / f"{name}.csv", *flags) == 0
        )
    assert read_csv(tmp_path / "guessed.csv") == read_csv(tmp_path / "named.csv")


@pytest.mark.parametrize(
    ("last_line", "message", "predicted_parts"),
    [("1,2,3\n", "Line 54", 0), ("w" * 1_000_001, "Row 52", 0), ("", "Make room", 3)],
    ids=["broken line", "long text", "full disk"],
)
def test_a_late_fault_leaves_the_earlier_output(
    models, tmp_path, monkeypatch, capsys, last_line, message, predicted_parts
):
    use_small_parts(monkeypatch)
    predict = ClassKind.predict
    calls = []

    def fail_in_the_third_part(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise OSError(28, "No space left on device")
        return predict(*arguments)

    monkeypatch.setattr(ClassKind, "predict", fail_in_the_third_part)
    (tmp_path / "in.csv").write_text("text,id\n" + "".join(f"{text},7\n" for text in TEXTS) + last_line)
    (tmp_path / "out.csv").write_text("earlier")
    assert run("predict", models / "classes", tmp_path / "in.csv", "--output", tmp_path / "out.csv") == 1
    assert message in capsys.readouterr().err
    assert len(calls) == predicted_parts
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


@pytest.mark.parametrize("kind", ["classes", "tags"])
def test_the_probabilities_are_those_of_the_model(models, tmp_path, monkeypatch, full_precision, kind):
    use_small_parts(monkeypatch)
    write_table(tmp_path / "in.jsonl", {"text": TEXTS})
    assert (
        run("predict", models / kind, tmp_path / "in.jsonl", "--output", tmp_path / "out.csv", "--probabilities") == 0
    )
    written = pd.read_csv(tmp_path / "out.csv")
    names = ["probability_a", "probability_b", "probability_c"]
    assert list(written) == ["text", "predicted_label", "confidence", *names]

    inputs = tiny_tokenizer()(TEXTS, padding=True, truncation=True, return_tensors="pt")
    with torch.no_grad():
        logits = AutoModelForSequenceClassification.from_pretrained(models / kind)(**inputs).logits
    expected = logits.softmax(dim=1) if kind == "classes" else logits.sigmoid()
    np.testing.assert_allclose(written[names], expected, atol=2e-6)
    if kind == "tags":
        present = [[tag for tag, share in zip("abc", row, strict=True) if share > 0.5] for row in expected]
        assert list(map(json.loads, written.predicted_label)) == present


def test_a_model_that_tags_words_has_no_probabilities(models, files, tmp_path, capsys):
    command = ["predict", models / "entities", files / "test.csv", "--output", tmp_path / "out.csv"]
    assert run(*command, "--probabilities") == 1
    assert "Drop --probabilities" in capsys.readouterr().err
