import csv

import numpy as np
import pytest

from hf_lld.errors import InputError
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import MAX_TEXT_CHARACTERS, read_labelled, read_rows


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, need_labels=True, **options):
        (tmp_path / "a.csv").write_text(content, encoding="utf-8")
        return read_rows(tmp_path / "a.csv", ReadingOptions(**options), need_labels=need_labels)

    return write_and_read


def test_rows_keep_their_place_and_their_spelling(read, caplog):
    rows = read("text,label\n NA ,pos\n\n,neg\nNone,POS\nb,\nc,pos\nd,neg\n")
    assert rows.texts == [" NA ", "", "None", "b", "c", "d"]
    assert rows.typed_labels == ["pos", "neg", "POS", "", "pos", "neg"]
    assert rows.given_names == ["pos", "neg", "pos", None, "pos", "neg"]
    assert "1 row without text: 1" in caplog.text


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ("gold,TEXT,Label", {}, ("TEXT", "Label")),
        ("clean_label,Review Text,sentiment", {}, ("Review Text", "sentiment")),
        ("id,Satz,Klasse", {}, ("Satz", "Klasse")),
        ("Gold,text,label", {"label_column": "gold "}, ("text", "Gold")),
        ("text,Body,label", {"text_column": "body"}, ("Body", "label")),
    ],
)
def test_finding_the_columns(read, header, options, expected):
    rows = read(header + "".join(f"\n{row},some words {row},{'ab'[row % 2]}" for row in range(6)), **options)
    assert (*rows.columns, rows.origin.label_column) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\na,1\n", {"label_column": "y"}, "no column 'y'.*'text', 'label'.*--label-column"),
        ("id,text\n1,a\n2,b\n", {}, "no label column.*'id', 'text'.*--label-column"),
        ("id,label\n1,a\n2,b\n", {}, "no text column.*--text-column"),
        ("text,topic,sentiment\na,b,c\n", {}, "any of 'topic', 'sentiment'"),
        ("asked,said,label\nit rains,it is wet,1\n", {}, "any of 'asked', 'said'.*one or several"),
        ("id,description,label\n1,Rate it,a\n2,Rate it,b\n", {}, "'description' is the same in every row"),
        ("text,a,b\nx,1,2\n", {"label_column": ["a", "b"], "classes": ["a", "b"]}, "Row 0 .* '2' in 'b'.* 0 or 1"),
        pytest.param(
            "text,a,b\nx,1,2\n" + 40 * "y,0,1\nz,1,0\n", {"label_column": ["a", "b"]}, "Row 0 .* '2' in 'b'", id="slip"
        ),
        ("text,label\nx,1\n", {"text_column": "text.words"}, "no column 'text.words'"),
        ("text,label\na,\nb,-1\n", {}, "No row .* has a label"),
        ("text,label\n,1\n ,0\n", {}, "holds no text"),
        ("text,label\na,1\n", {"text_column": "text", "label_column": "text"}, "both name"),
    ],
)
def test_errors_name_the_columns_and_the_flag(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_labels_may_be_absent(read, caplog):
    rows = read("text,source\na,x\na,x\na,y\n", need_labels=False)
    assert (rows.texts, rows.origin.label_column, rows.given_names, caplog.text) == (["a"] * 3, None, [None] * 3, "")


@pytest.mark.parametrize(
    ("header", "options", "columns", "notice"),
    [
        ("hypothesis,premise", {}, ["premise", "hypothesis"], "from 'premise', 'hypothesis'"),
        ("Sentence1,Sentence2", {}, ["Sentence1", "Sentence2"], "from 'Sentence1', 'Sentence2'"),
        ("body,subject", {}, ["subject", "body"], "from 'subject', 'body'"),
        ("text,reply", {}, ["text"], "Left out the texts in 'reply'"),
        ("text,reply", {"text_column": ["reply", "text", "Reply"]}, ["reply", "text"], ""),
        ("title,text", {"need_labels": False}, ["text"], "Left out the texts in 'title'"),
    ],
)
def test_several_text_columns(read, caplog, header, options, columns, notice):
    body = "".join(f"\nthe first of two texts {row},the second of two texts {row},{row % 2}" for row in range(4))
    rows = read(f"{header},label{body}", **options)
    assert list(rows.columns) == columns
    assert rows.texts[1] == "\n".join(rows.origin.table.columns[name][1] for name in columns)
    assert notice in caplog.text if notice else not caplog.text


def test_a_constant_column_is_not_the_texts(read, caplog):
    rows = read(
        "text,said,label\nSay whether the diner liked the meal,good,a\nSay whether the diner liked the meal,bad,b"
    )
    assert rows.texts == ["good", "bad"]
    assert "Left out 'text', which is the same in every row" in caplog.text


def test_texts_need_no_letters(read):
    assert read("split,text,label\ntrain,👍,a\ntrain,1 + 1,b").texts == ["👍", "1 + 1"]


def test_ids_and_dates_are_not_reported_as_texts(read, caplog):
    read("key,at,text,label\nabcdefabcdefabcdef1,2024-01-01 10:00,a,x\nabcdefabcdefabcdef2,2024-01-02 10:00,b,y")
    assert not caplog.text


def test_dotted_paths(tmp_path):
    line = '{"post": {"body": "text %d", "id": %d}, "votes": [{"for": "%s"}], "label": "unused"}\n'
    (tmp_path / "a.jsonl").write_text(line % (0, 7, "x") + line % (1, 5, "y"))
    rows = read_labelled(tmp_path / "a.jsonl", ReadingOptions("post.body", "votes.0.for", id_column="post.id"))
    assert (rows.columns, rows.given_names) == ({"post.body": ["text 0", "text 1"]}, ["x", "y"])
    assert (rows.id_column, rows.ids, rows.select(np.array([1])).ids) == ("post.id", ["7", "5"], ["5"])


@pytest.mark.parametrize(("ids", "message"), [("121", "the id '1' in 'key' on row 0, 2"), ("1 2", "no id .* row 1")])
def test_each_row_needs_an_id_of_its_own(tmp_path, ids, message):
    (tmp_path / "a.csv").write_text("key,text,label" + "".join(f"\n{key},t{row},{row}" for row, key in enumerate(ids)))
    with pytest.raises(InputError, match=message):
        read_labelled(tmp_path / "a.csv", ReadingOptions(id_column="key"))


@pytest.mark.parametrize("cells", [('[""a""]', "['b']", "[]"), ("a", '{""choices"": [""b""]}', "[ ]")])
def test_a_list_of_one_label_is_that_label(read, cells):
    rows = read("text,label" + "".join(f'\nt{row},"{cell}"' for row, cell in enumerate(cells)))
    assert rows.given_names == ["a", "b", None]


@pytest.mark.parametrize(
    "labels", [["C#", "F#", "C"], ["FOOD#PRICE", "FOOD#TASTE"], ["[spam]", "[ham]"], ["a, b", "c"]]
)
def test_punctuation_alone_does_not_make_several_labels(read, labels, caplog):
    assert read("text,label" + "".join(f'\n{row},"{label}"' for row, label in enumerate(labels))).given_names == labels
    assert not caplog.text


def test_the_limit_on_text_length(read):
    with pytest.raises(InputError, match=r"Row 1 .* limit is 1,000,000"):
        read(f"text,label\na,1\n{'a' * (MAX_TEXT_CHARACTERS + 1)},0\n")


@pytest.mark.parametrize("remark", [",7", ",-"])
def test_a_label_without_any_text_does_not_become_a_class(read, remark, caplog):
    assert read(f"text,label\na,1\nb,0\n{remark}\n").given_names == ["1", "0", None]
    assert "gnored" in caplog.text


def test_a_last_row_called_sum_keeps_its_label(read, caplog):
    assert read("text,label\na,1\nb,0\nSum,1\n").given_names == ["1", "0", "1"]
    assert "row of totals" in caplog.text


@pytest.mark.parametrize(("labels", "stray"), [(["0", "1", "about 1"], "about 1"), (["pos", "neg", "neg."], "neg.")])
def test_a_stray_label_is_kept_and_named(read, labels, stray, caplog):
    assert read("text,label" + "".join(f"\n{label},{label}" for label in labels)).given_names == labels
    assert repr(stray) in caplog.text


@pytest.mark.parametrize("name", ["noisy/agnews", "noisy/trec", "noisy/yoruba", "banking77"])
def test_real_files_match_the_csv_module(shared_data, name):
    with open(shared_data / name / "train.csv", encoding="utf-8") as file:
        expected = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    rows = read_rows(shared_data / name / "train.csv")
    assert list(zip(rows.texts, rows.given_names, strict=True)) == expected
