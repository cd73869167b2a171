"""A file's offsets count one unit, in which all of its spans are read and written."""

import json

import pandas as pd
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from hf_lld import audit_labels
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.from_python import labelled_texts
from tests.cli.commands import read_csv, run, write_csv
from tests.cli.test_clean_again import clean
from tests.labels.exports import INPUTS
from tests.labels.kinds.test_spans import jsonl, read, records

LENGTHS = {
    "characters": len,
    "UTF-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "browser": lambda text: len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2,
    "graphemes": lambda text: len(regex.findall(r"\X", text)),
}


def span(text, name, kind, unit):
    start = text.index(name)
    return [LENGTHS[unit](text[:start]), LENGTHS[unit](text[: start + len(name)]), kind]


def covered(text, start, end, encoding, width):
    return text.encode(encoding)[width * start : width * end].decode(encoding)


@pytest.mark.parametrize(
    ("name", "encoding", "width"), [("spans_u16.jsonl", "utf-16-le", 2), ("spans_cp.jsonl", "utf-32-le", 4)]
)
def test_every_span_is_read_and_written_in_the_files_unit(tmp_path, name, encoding, width):
    before = records(INPUTS / name)
    names = {covered(row["text"], *own[:2], encoding, width) for row in before for own in row["label"]}
    data = read(INPUTS / name)
    assert {row.text[own.start : own.end] for row in data.task.spans for own in row.given} == names
    after = records(clean(INPUTS / name, tmp_path / "out.jsonl"))
    assert any(row["label"] != row["original_label"] and max(map(ord, row["text"])) > 0xFFFF for row in after)
    assert {covered(row["text"], *own[:2], encoding, width) for row in after for own in row["label"]} == names


@given(
    st.lists(st.sampled_from(["😀", "👨‍👩‍👧", "🇩🇪", "e\u0301", "\r\n", "中", "so "]), max_size=6).map("".join),
    st.sampled_from(list(LENGTHS)),
)
def test_a_new_span_after_any_characters_is_in_the_unit_of_the_others(start, unit):
    texts = [f"{lead} then Annabel saw Turin." for lead in (start, "😀😀😀", "e\u0301\r\n\r\n", "e\u0301e\u0301")]
    labels = [[span(text, "Annabel", "PER", unit)] for text in texts]
    right = [*labels[0], span(texts[0], "Turin", "LOC", unit)]
    data = labelled_texts(texts, labels, ReadingOptions())
    tags = [[*own[:-2], "B-PER", "O"] for own in data.given_names]
    assert all(own[-5:] == ["O", "B-PER", "O", "O", "O"] for own in data.given_names)
    assert data.task.to_review(data.task.item_classes(tags, data.classes), data.classes)[0][1][:2] == right[1][:2]
    assert data.task.row_label(json.dumps(right), 0, data.classes)[-2] == "B-LOC"


@pytest.mark.parametrize("unit", ["characters", "UTF-16"])
def test_names_in_other_rows_tell_the_unit_where_each_character_is_a_word(unit):
    texts = ["我住在北京很久了", "😀我去北京玩了几天"]
    data = labelled_texts(texts, [[span(text, "北京", "LOC", unit)] for text in texts], ReadingOptions())
    assert data.given_names[1][3:5] == ["B-LOC", "I-LOC"]


@pytest.mark.parametrize(("columns", "unit"), [({}, "characters"), ({"Comments": [[], []]}, "UTF-16")])
def test_where_no_span_can_tell_the_tool_does(columns, unit):
    texts = ["Bo ran", "😀 Bo ran"]
    table = pd.DataFrame({"text": texts, "label": [[[0, 2, "PER"]], []], **columns})
    after = audit_labels(table, encoder=None, reviewed={1: ["O", "B-PER", "O"]}).apply(table)
    assert after["label"][1] == [span(texts[1], "Bo", "PER", unit)]


def test_a_tie_between_units_is_told(caplog):
    labelled_texts(["😀我去北京玩了几天"], [[[3, 5, "LOC"]]], ReadingOptions())
    assert "another unit fits as well and would move 1 span" in caplog.text


def test_a_quoted_span_in_another_unit_is_brought_into_the_files_and_keeps_its_id(tmp_path):
    def task(verb, unit):
        text = f"😀😀 Annabel {verb} Turin."
        values = [span(text, "Annabel", "PER", "UTF-16"), span(text, "Turin", "LOC", unit)]
        results = [
            {"id": name, "from_name": "ner", "to_name": "text", "type": "labels"}
            | {"value": {"start": start, "end": end, "text": name, "labels": [kind]}}
            for name, (start, end, kind) in zip(["Annabel", "Turin"], values, strict=True)
        ]
        return {"data": {"text": text}, "annotations": [{"result": results}]}

    source = jsonl(tmp_path / "in.jsonl", [task("saw", "characters"), task("left", "UTF-16")])
    assert records(clean(source, tmp_path / "out.jsonl"))[0]["annotations"] == task("saw", "UTF-16")["annotations"]


def test_spans_that_cut_words_survive_unless_a_review_mends_them(tmp_path, capsys):
    source = INPUTS / "clipped_spans.jsonl"
    right = [[0, 10, "PER"], [20, 24, "LOC"]]
    after = records(clean(source, tmp_path / "a.jsonl"))
    assert [row["label"] for row in after[2:4]] == [row["label"] for row in records(source)[2:4]]
    changed = sum(row["label"] != row["original_label"] for row in after)
    mended = clean(source, tmp_path / "b.jsonl", reviews={2: json.dumps(right)})
    assert (records(mended)[2]["label"], records(mended)[2]["label_source"]) == (right, "reviewed")
    assert f"with {changed + 1} label" in capsys.readouterr().out
    assert records(clean(mended, tmp_path / "c.jsonl"))[2]["label"] == right


def test_an_edited_list_of_issues_mends_a_cut_word_too(tmp_path):
    source = INPUTS / "clipped_spans.jsonl"
    right = [[0, 10, "PER"], [20, 24, "LOC"]]
    assert run("audit", source, "--output-dir", tmp_path / "audit", "--encoder", "none") == 0
    issues = read_csv(tmp_path / "audit/issues.csv")
    next(line for line in issues if line["row"] == "2")["label"] = json.dumps(right)
    write_csv(tmp_path / "issues.csv", issues[0], [line.values() for line in issues])
    assert records(clean(source, tmp_path / "out.jsonl", "--reviewed", tmp_path / "issues.csv"))[2]["label"] == right
