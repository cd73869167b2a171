import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given, strategies

from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.from_python import labelled_texts
from hf_lld.labels.reading.tables import read_labelled
from tests.crowds import ACCURACIES, long_frame, wide_frame
from tests.labels.exports import INPUTS, choice, response
from tests.labels.exports import LABELS as PLAIN_LABELS
from tests.labels.exports import TEXTS as PLAIN_TEXTS
from tests.plain_mistakes import TEXTS

LONG, WIDE, NAMES = long_frame(), wide_frame(), list(ACCURACIES)
ANSWERS = set(zip(LONG.text, LONG.who, LONG.label, strict=True))
LISTS = LONG.groupby("id").agg({"text": "first", "who": list, "label": list})
BY_TEXT = [list(zip(*lists, strict=True)) for lists in zip(LISTS.who, LISTS.label, strict=True)]


def answers_of(data):
    rows = zip(data.texts, data.annotations.of_each_item(len(data)), strict=True)
    return {(text, data.crowd.names[who], data.classes[label]) for text, pairs in rows for who, label in pairs}


def read(tmp_path, content, name="a.csv", **options):
    (tmp_path / name).write_text(content if isinstance(content, str) else content.to_csv(index=False))
    return read_labelled(tmp_path / name, ReadingOptions(**options))


@given(strategies.lists(strategies.tuples(strategies.integers(0, 5), strategies.integers(0, 2)), max_size=30))
def test_an_items_label_is_the_commonest_answer_and_in_a_tie_the_first(pairs):
    item, label = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    votes = [Counter(label for own, label in pairs if own == item) for item in range(6)]
    expected = [max(counts, key=counts.get, default=-1) for counts in votes]
    assert Annotations(item, np.arange(len(item)), label).by_item(6).tolist() == expected


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LONG, {"annotator_column": "who"}),
        (LONG.sort_values("who"), {"annotator_column": "WHO", "id_column": "id"}),
        (LONG.assign(who=[" " + name.upper() if row > 50 else name for row, name in enumerate(LONG.who)]), {}),
        (LISTS, {"annotator_column": "who"}),
        (WIDE, {"label_column": NAMES}),
        (WIDE.fillna("NA"), {"annotator_column": NAMES}),
        (WIDE.fillna("-1"), {"label_column": NAMES}),
    ],
)
def test_each_form_of_file_gives_the_same_answers(tmp_path, content, options):
    data = read(tmp_path, content, **options or {"annotator_column": "who"})
    assert (len(data), answers_of(data)) == (len(TEXTS), ANSWERS)
    majorities = LONG.groupby("text").label.agg(lambda labels: labels.mode()[0])
    assert data.given_names == data.origin.table.columns["label"] == majorities[data.texts].tolist()


@pytest.mark.parametrize(
    ("texts", "labels", "annotators"),
    [
        (LONG.text, LONG.label, LONG.who),
        (list(LONG.text), iter(LONG.label), iter(LONG.who)),
        (LONG, None, "who"),
        (LONG.drop(columns="who"), "label", LONG.who.to_numpy()),
        (Dataset.from_pandas(LONG).class_encode_column("label"), None, "who"),
        (Dataset.from_pandas(LISTS), "label", "who"),
        (WIDE, None, NAMES),
        (WIDE, NAMES, None),
        (TEXTS, WIDE[NAMES], None),
        (TEXTS, WIDE[NAMES].to_dict("list"), None),
        (TEXTS, WIDE[NAMES].to_numpy(), NAMES),
        (TEXTS, LISTS.label, LISTS.who),
        (TEXTS, list(map(dict, BY_TEXT)), None),
    ],
)
def test_each_form_from_python_gives_the_same_answers(texts, labels, annotators):
    data = labelled_texts(texts, labels, ReadingOptions(), annotators)
    assert (list(data.texts), answers_of(data)) == (TEXTS, ANSWERS)


def test_an_array_with_gaps_has_a_column_for_each_annotator():
    data = labelled_texts(["x", "y"], np.array([[0, np.nan], [1, 1]]), ReadingOptions())
    assert answers_of(data) == {("x", "0", "0"), ("y", "0", "1"), ("y", "1", "1")}


@pytest.mark.parametrize(
    "record",
    [
        lambda text, pairs: {
            "data": {"text": text},
            "annotations": [choice(label, completed_by={"email": who}) for who, label in pairs],
        },
        lambda text, pairs: {"fields": {"text": text}, "responses": {"q": [response(*pair[::-1]) for pair in pairs]}},
    ],
    ids=["Label Studio", "Argilla"],
)
def test_an_export_with_several_answers_a_row_needs_no_flag(tmp_path, record):
    assert answers_of(read(tmp_path, json.dumps(list(map(record, TEXTS, BY_TEXT))), "a.json")) == ANSWERS


@pytest.mark.parametrize(
    "columns",
    [
        {"Input.text": LONG.text, "WorkerId": LONG.who, "Answer.tone": LONG.label},
        {"text": LONG.text, "_annotator_id": LONG.who, "label": LONG.label, "answer": "accept"},
    ],
    ids=["MTurk", "Prodigy"],
)
def test_an_export_with_a_row_for_each_answer_needs_no_flag(tmp_path, columns):
    assert answers_of(read(tmp_path, pd.DataFrame(columns))) == ANSWERS


@pytest.mark.parametrize(("name", "answers"), [("label_studio.csv", [40, 40, 40]), ("mturk.csv", [14, 13, 13])])
def test_real_exports_have_forty_texts_and_three_annotators(name, answers):
    data = read_labelled(INPUTS / name, ReadingOptions())
    assert (data.texts, np.bincount(data.annotations.annotator).tolist()) == (PLAIN_TEXTS, answers)
    assert name == "mturk.csv" or data.given_names == PLAIN_LABELS


def test_a_tools_own_ids_tell_copies_apart_and_rejected_answers_do_not_count(tmp_path):
    rows = "1,A,Approved,x,p\n1,B,Rejected,x,q\n2,A,Approved,x,q\n2,B,Approved,x,q\n3,B,Rejected,y,p\n"
    data = read(tmp_path, "HITId,WorkerId,AssignmentStatus,Input.text,Answer.tone\n" + rows)
    assert (data.texts, data.given_names) == (["x", "x", "y"], ["p", "q", None])


def test_without_the_flag_each_row_stands_alone_and_a_notice_names_it(tmp_path, caplog):
    data = read(tmp_path, LONG.rename(columns={"who": "Worker ID"}))
    assert (len(data), data.crowd) == (len(LONG), None)
    assert "600 rows by 5 annotators on 200 texts" in caplog.text


@pytest.mark.parametrize(
    ("columns", "options", "is_crowd"),
    [
        ({"a": "11001100", "b": "11001101", "c": "01001100"}, {}, True),
        ({"a": "11001100", "b": "11001101", "c": "01001100"}, {"classes": ["a", "b", "c"]}, False),
        ({"a": "11000000", "b": "00110000", "c": "10001110"}, {}, False),
        ({"a": "11000000", "b": "00110000", "c": "10001111"}, {"classes": ["0", "1"]}, True),
        ({"rater 1": "11000001", "rater 2": "00110001"}, {}, True),
        ({"a": "1100    ", "b": "    0011"}, {}, True),
        ({"a": "xx x    ", "b": "xx     x"}, {}, False),
    ],
)
def test_columns_of_0_and_1_are_told_from_tags(tmp_path, columns, options, is_crowd):
    frame = pd.DataFrame({"text": TEXTS[:24], **{name: list(3 * cells) for name, cells in columns.items()}})
    assert bool(read(tmp_path, frame, label_column=list(columns), **options).crowd) == is_crowd


def test_a_repeated_answer_counts_once_and_nameless_ones_each(tmp_path, caplog):
    content = "text,who,label\nx,a,p\nx,a,p\nx,b,q\nx,c,q\ny,,q\ny,,p\ny,,p\n"
    assert read(tmp_path, content, annotator_column="who").given_names == ["q", "p"]
    assert "answer for a text on row 1 " in caplog.text
    assert "names no annotator for 3 answers" in caplog.text


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1,x,a,p\n1,y,b,q", {"id_column": "id"}, r"Row 1 .* the id of row 0 .* another text"),
        ("1,x,a,p\n,y,b,q", {"id_column": "id"}, "no id in 'id' on row 1"),
        ("1,x,a,p\n2,y,b,q", {"annotator_column": "coder"}, "no column 'coder'.* --annotator-column"),
        ("1,x,a,p\n2,y,b,q", {"annotator_column": "label", "label_column": "label"}, "holds the labels"),
        ("1,x,a,p\n2,y,b,q", {"annotator_column": ["id", "who"], "label_column": "label"}, "several --annotator"),
        ("1,x,a,\n2,y,b,", {}, "No annotator .* has given a label"),
        ("1,x,a,['p' 'q']\n2,y,b,[]", {}, "only where an answer is one class"),
        ("1,x,['a'],['p' 'q']\n2,y,[],[]", {}, "Row 0 .* 2 labels and 1 annotators"),
    ],
)
def test_bad_answers_are_named(tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"id,text,who,label\n{rows}\n", **{"annotator_column": "who", **options})


@pytest.mark.parametrize(
    ("texts", "labels", "annotators", "message"),
    [
        (LONG.text, LONG.label, LONG.who[:9], "600 labels and 9 annotators"),
        (LONG.text, LONG.label, "who", "one name"),
        (LONG, "label", ["who", "else"], "600 rows and 2 annotators"),
        (TEXTS, WIDE[NAMES], ["ann", "nobody"], "no column 'nobody'"),
        ([["a", "b"], ["c"]], [["O", "B-X"], ["O"]], ["ann", "bo"], "only where an answer is one class"),
    ],
)
def test_bad_arguments_are_named(texts, labels, annotators, message):
    with pytest.raises(InputError, match=message):
        labelled_texts(texts, labels, ReadingOptions(), annotators)


def test_an_annotator_with_other_names_for_the_classes_is_refused(tmp_path):
    frame = WIDE.assign(model=[f"**{label}**" for label in LISTS.label.str[0]])
    with pytest.raises(InputError, match=r"'model' answers '\*\*bad.*other annotators 'bad', 'good'.*--classes"):
        read(tmp_path, frame, label_column=[*NAMES, "model"])
    assert read(tmp_path, frame, label_column=[*NAMES, "model"], classes=["good", "bad"]).classes == ["bad", "good"]
    assert "spam" in read(tmp_path, WIDE.assign(rule="spam"), label_column=[*NAMES, "rule"]).classes


@pytest.mark.parametrize("annotator", [0, 1])
def test_a_lone_zero_among_lists_is_an_answer(annotator):
    data = labelled_texts(["a", "b", "c"], [[1, 1], 0, None], ReadingOptions(), [[0, 1], annotator, None])
    assert answers_of(data) == {("a", "0", "1"), ("a", "1", "1"), ("b", str(annotator), "0")}
