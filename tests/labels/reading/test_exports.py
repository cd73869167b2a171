import json

import pytest

from hf_lld.errors import InputError
from hf_lld.io.table_writing import write_table
from hf_lld.io.tables import read_table
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled
from tests.cli.commands import read_csv
from tests.cli.test_clean_again import clean
from tests.labels.exports import INPUTS, LABELS, RECORDS, TEXTS, choice, response, write_export
from tests.labels.kinds.test_spans import records


def read(path, **options):
    return read_labelled(INPUTS / path, ReadingOptions(**options))


@pytest.mark.parametrize(
    ("name", "options", "unlabelled", "notice"),
    [
        ("plain.csv", {}, 0, ""),
        ("doccano.jsonl", {}, 5, "5 unlabelled rows"),
        ("prodigy_binary.jsonl", {}, 11, "reject: 8, ignore: 3"),
        ("prodigy_binary.jsonl", {"label_column": "label"}, 11, "reject: 8, ignore: 3"),
        ("label_studio.json", {}, 0, "Label Studio, from 'data.text'"),
        ("label_studio.json", {"text_column": "data.text", "label_column": "annotations"}, 0, ""),
        ("label_studio.json", {"label_column": "Sentiment"}, 0, ""),
        ("label_studio.json", {"label_column": "annotations.0.result.0.value.choices"}, 0, ""),
        ("model_answers.csv", {"classes": ["good", "bad"]}, 1, "1 unlabelled row whose answer"),
    ],
)
def test_an_export_gives_the_plain_rows(name, options, unlabelled, notice, caplog):
    data = read(name, **options)
    assert (data.texts, data.classes, data.given_names.count(None)) == (TEXTS, ["bad", "good"], unlabelled)
    assert all(given in (label, None) for given, label in zip(data.given_names, LABELS, strict=True))
    assert notice in caplog.text


def test_prodigy_with_one_label_has_its_classes_in_the_answer():
    assert read("prodigy_one_label.jsonl").given_names == [
        {"good": "accept", "bad": "reject"}[label] for label in LABELS
    ]


@pytest.mark.parametrize(
    ("name", "columns"), [("pairs.csv", ["text", "text_pair"]), ("title_and_description.csv", ["title", "description"])]
)
def test_both_text_columns_are_read(name, columns):
    data = read(name)
    assert data.columns == {column: read_table(INPUTS / name).columns[column] for column in columns}
    assert data.columns[columns[0]] == TEXTS


def test_several_labels_a_row_are_tags():
    assert read("list_labels_from_datasets.csv").given_names[:3] == [["1", "2"], ["0"], ["0", "2"]]
    assert read("doccano_multilabel.csv", label_separator="#").given_names[:2] == [["good", "spicy"], ["good"]]
    with pytest.raises(InputError, match="--label-separator '#'"):
        read("doccano_multilabel.csv")


@pytest.mark.parametrize("form", RECORDS)
def test_each_form_gives_its_usable_answers(tmp_path, form):
    write_export(tmp_path / "a.jsonl", form)
    write_table(tmp_path / "a.parquet", read_table(tmp_path / "a.jsonl").columns)
    for name in ("a.jsonl", "a.parquet"):
        data = read(tmp_path / name)
        assert (data.texts, data.given_names) == (TEXTS, [None, *LABELS[1:]])


@pytest.mark.parametrize("options", [{}, {"label_column": "Answer.sentiment.label"}])
def test_mturk_gives_its_input_and_the_answers_that_were_not_rejected(tmp_path, options):
    (tmp_path / "a.csv").write_text((INPUTS / "mturk.csv").read_text().replace("Submitted", "Rejected", 1))
    data, answers = read(tmp_path / "a.csv", **options), read_csv(INPUTS / "mturk.csv")
    assert data.columns == {"Input.text": TEXTS}
    assert data.given_names == [None, *(line["Answer.sentiment.label"] for line in answers[1:])]


@pytest.mark.parametrize(
    ("form", "column", "expected"),
    [
        ("Argilla, nested", "responses", {"tone": [response("bad")]}),
        ("Argilla 1, feedback", "tone", [response("bad")]),
        ("Argilla, flat", "tone.responses.users", ["u2", "u1"]),
    ],
)
def test_a_new_argilla_response_is_a_known_users_only_one(tmp_path, form, column, expected):
    write_export(tmp_path / "a.jsonl", form)
    output = clean(tmp_path / "a.jsonl", tmp_path / "b.jsonl", reviews={0: "bad"})
    assert records(output)[0][column] == expected
    assert read(output).given_names[0] == "bad"


def test_one_of_several_questions_must_be_chosen(tmp_path):
    answers = [[choice("x", "tone"), choice("p", "mood")], [choice("y", "tone"), choice("q", "mood")]] * 2
    tasks = [{"data": {"text": text}, "annotations": own} for text, own in zip("abcd", answers, strict=True)]
    (tmp_path / "a.json").write_text(json.dumps(tasks))
    with pytest.raises(InputError, match="any of 'tone', 'mood'"):
        read(tmp_path / "a.json")
    assert read(tmp_path / "a.json", label_column="mood").given_names == list("pqpq")
