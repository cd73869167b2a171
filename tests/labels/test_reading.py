import csv

import pytest

from hf_lld.errors import InputError
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading import MAX_TEXT_CHARACTERS, read_rows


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
        ("premise,hypothesis,label\nit rains,it is wet,1\n", {}, "any of 'premise', 'hypothesis'"),
        ("text,label\na,\nb,-1\n", {}, "No row .* has a label"),
        ("text,label\n,1\n ,0\n", {}, "holds no text"),
        ("text,label\na,1\n", {"text_column": "text", "label_column": "text"}, "both name"),
    ],
)
def test_errors_name_the_columns_and_the_flag(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_labels_may_be_absent(read, caplog):
    rows = read("text,source\na,x\nb,x\nc,y\n", need_labels=False)
    assert (rows.origin.label_column, rows.typed_labels, rows.given_names, caplog.text) == (
        None,
        [""] * 3,
        [None] * 3,
        "",
    )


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
    assert read("text,label" + "".join(f"\na,{label}" for label in labels)).given_names == labels
    assert repr(stray) in caplog.text


@pytest.mark.parametrize("name", ["noisy/agnews", "noisy/trec", "noisy/yoruba", "banking77"])
def test_real_files_match_the_csv_module(shared_data, name):
    with open(shared_data / name / "train.csv", encoding="utf-8") as file:
        expected = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    rows = read_rows(shared_data / name / "train.csv")
    assert list(zip(rows.texts, rows.given_names, strict=True)) == expected
