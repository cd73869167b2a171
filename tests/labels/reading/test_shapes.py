"""What does not look like a class or a text is read rightly, or refused."""

import pytest

from hf_lld.errors import InputError
from tests.cli.commands import write_csv
from tests.labels.exports import INPUTS, LABELS, TEXTS, choice
from tests.labels.kinds.test_spans import cleaned, jsonl, read, records


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ner_word_a_row.csv", {}, "one word in each row.*CoNLL"),
        ("votes_list.jsonl", {}, "lists of votes.*--annotator-column annotator_labels.0"),
        ("batch_output.jsonl", {"label_column": "response.body.choices.0.message.content"}, "no text column: 'id'"),
    ],
)
def test_what_cannot_be_read_is_named(name, options, message):
    with pytest.raises(InputError, match=message):
        read(INPUTS / name, **options)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["good", "bad", "{'verdict': 'good'}"], "Row 2 .* an object .* --label-column label.verdict"),
        ([{"ann": "a", "bo": "b"}] * 2 + [{"ann": "b", "bo": "a"}], "any of 'label.ann', 'label.bo'"),
        (["[{'points': [1, 2]}]"] * 3, "objects or lists for labels"),
        (["DET NOUN", "DET NOUN VERB", "DET NOUN VERB ADV"], "the tag 'DET'. Use IOB"),
    ],
)
def test_no_class_is_made_of_these(tmp_path, labels, message):
    texts = ["A dog", "A dog ran", "A dog ran off"]
    with pytest.raises(InputError, match=message):
        read(
            jsonl(tmp_path / "a.jsonl", [{"text": text, "label": own} for text, own in zip(texts, labels, strict=True)])
        )


def test_votes_are_answers_once_they_are_named():
    data = read(INPUTS / "votes_list.jsonl", annotator_column=[f"annotator_labels.{at}" for at in range(3)])
    assert (len(data.annotations.item), data.given_names[:2]) == (120, ["good", "bad"])


@pytest.mark.parametrize("options", [{}, {"label_column": "cats"}])
def test_an_object_of_ones_and_zeros_holds_tags(tmp_path, options):
    data = read(INPUTS / "tags_cats.jsonl", **options)
    assert (data.classes, data.given_names[3]) == (["price", "speed", "taste"], ["price", "taste"])
    row = records(cleaned(INPUTS / "tags_cats.jsonl", tmp_path / "a.jsonl", {0: ["speed"]}))[0]
    assert row["cats"] == {"price": 0.0, "taste": 0.0, "speed": 1.0}


def test_an_object_with_a_single_one_holds_a_class(tmp_path):
    rows = [
        {"text": text, "cats": {"good": own == "good", "bad": own == "bad"}}
        for text, own in zip(TEXTS, LABELS, strict=True)
    ]
    assert read(jsonl(tmp_path / "a.jsonl", rows)).given_names == LABELS
    write_csv(tmp_path / "r.csv", ["row", "label"], [(0, "bad")])
    assert read(tmp_path / "a.jsonl", tmp_path / "r.csv").reviewed[0] == 0


@pytest.mark.parametrize("options", [{}, {"classes": ["good", "bad"]}, {"label_column": "label.sentiment"}])
def test_a_models_json_gives_the_class_inside(options):
    assert read(INPUTS / "model_json_answers.csv", **options).given_names == ["good", "bad"] * 20


@pytest.mark.parametrize("options", [{}, {"label_column": "OUTPUT:result", "annotator_column": "ASSIGNMENT:worker_id"}])
def test_tolokas_rejected_answers_do_not_vote(options, caplog):
    assert len(read(INPUTS / "toloka.tsv", **options).annotations.item) == 42
    assert "REJECTED: 12" in caplog.text


def test_bookkeeping_is_no_label(tmp_path):
    def task(row):
        result = {"from_name": "topic", "type": "taxonomy", "value": {"taxonomy": [[LABELS[row]]]}}
        return {"data": {"text": TEXTS[row]}, "annotations": [{"result": [result]}], "updated_by": row % 2}

    source = jsonl(tmp_path / "a.jsonl", map(task, range(len(TEXTS))))
    with pytest.raises(InputError, match="control 'taxonomy'") as refusal:
        read(source)
    assert read(source, label_column=str(refusal.value).split()[-1].rstrip(".")).given_names == LABELS
    with pytest.raises(InputError, match="no label column"):
        read(jsonl(source, [{"text": text, "updated_by": len(text) % 2} for text in TEXTS]))


def test_prodigys_nameless_sessions_are_one_person(tmp_path):
    def export(people):
        rows = [{"text": text, "accept": [own], "answer": "accept"} for text, own in zip(TEXTS, LABELS, strict=True)]
        return jsonl(tmp_path / "a.jsonl", [{**row, "_annotator_id": people[at % 2]} for at, row in enumerate(rows)])

    assert read(export(["2023-07-25_14-50-21", "2023-07-26_09-00-00"])).crowd is None
    assert read(export(["food-ann", "food-bo"])).crowd.names == ["food-ann", "food-bo"]


def test_prodigys_verdicts_on_several_labels_are_tags(tmp_path):
    right = {"Hot and cheap": ["hot", "price"], "Cheap": ["price"], "Fine": []}
    tasks = [
        {"text": text, "label": tag, "answer": "accept" if tag in right[text] else "reject"}
        for tag in ("hot", "price")
        for text in right
    ]
    assert read(jsonl(tmp_path / "a.jsonl", tasks)).given_names == list(right.values())
    output = cleaned(tmp_path / "a.jsonl", tmp_path / "b.jsonl", {2: ["hot"]})
    assert read(output).given_names == [["hot", "price"], ["price"], ["hot"]]


@pytest.mark.parametrize("column", ["label", "_view_id"])
def test_a_column_that_merging_prodigys_verdicts_removes_is_refused_as_the_id(tmp_path, column):
    tasks = [
        {"text": text, "label": tag, "answer": "accept" if tag in text else "reject", "_view_id": "classification"}
        for tag in ("hot", "cheap")
        for text in ("hot and cheap", "cheap", "fine")
    ]
    with pytest.raises(InputError, match=f"The column '{column}' cannot hold the ids.* leave --id-column out"):
        read(jsonl(tmp_path / "a.jsonl", tasks), id_column=column)


def test_prodigys_verdicts_on_single_spans_are_no_annotation(tmp_path):
    task = {"text": "Bo ran", "spans": [{"start": 0, "end": 2, "label": "PER"}], "answer": "accept", "_view_id": "ner"}
    with pytest.raises(InputError, match="single spans"):
        read(jsonl(tmp_path / "a.jsonl", [task]))


@pytest.mark.parametrize("name", ["Total", "Summe", ""])
def test_a_row_of_totals_leaves_tag_columns_tags(tmp_path, name, caplog):
    rows = [(text, row % 2, int(row % 3 == 0)) for row, text in enumerate(TEXTS[:12])]
    write_csv(tmp_path / "a.csv", ["text", "odd", "third"], [*rows, (name, 6, 4)])
    data = read(tmp_path / "a.csv", label_column=["odd", "third"])
    assert (data.given_names[:4], data.given_names[-1]) == ([["third"], ["odd"], [], ["odd", "third"]], None)
    assert "row of totals" in caplog.text


def test_an_annotators_later_answer_stands(tmp_path, caplog):
    rows = [(text, who, label) for who in "ab" for text, label in zip(TEXTS, LABELS, strict=True)]
    write_csv(tmp_path / "a.csv", ["text", "who", "label"], [*rows, *((text, "b", "odd") for text in TEXTS[:3])])
    answers = read(tmp_path / "a.csv", annotator_column="who").annotations
    assert (len(answers.item), answers.of_each_item(len(TEXTS))[0]) == (len(rows), [(0, 1), (1, 2)])
    assert "(3 in all). The later ones count" in caplog.text
    write_csv(tmp_path / "a.csv", ["text", "who", "label"], [*rows, *((text, "b", "odd") for text in TEXTS)])
    with pytest.raises(InputError, match="Check --annotator-column"):
        read(tmp_path / "a.csv", annotator_column="who")

    tasks = [{"data": {"text": said}, "annotations": list(map(choice, said))} for said in ("pq", "p")]
    assert read(jsonl(tmp_path / "a.jsonl", tasks)).given_names == ["q", "p"]
    assert "answered again later: 1" in caplog.text
