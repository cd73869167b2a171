"""Files in other layouts are read, or get advice that can be followed."""

import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.io.tables import read_table
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.held_out import read_test_set
from hf_lld.labels.reading.tables import read_labelled
from tests.cli.commands import read_csv, run, write_csv
from tests.labels.exports import INPUTS, LABELS, TEXTS
from tests.labels.kinds.test_spans import read

FIRST_TEXTS = ["A wonderful pizza, lovely and tasty", "A dreadful stew, awful and soggy"]


def test_turkish_is_read_and_written_as_turkish(tmp_path):
    assert run("clean", INPUTS / "enc_cp1254.csv", "--output", tmp_path / "out.csv", "--encoder", "none") == 0
    assert read_csv(tmp_path / "out.csv")[1]["text"] == "Şifremi değiştirmek istiyorum charge help"


def test_nearly_empty_columns_do_not_compete_and_are_named(caplog):
    data = read(INPUTS / "spilled_cells.csv")
    assert (list(data.columns), data.texts[:2], data.given_names[:2]) == (["v2"], FIRST_TEXTS, ["good", "bad"])
    assert "Left out the texts in 'column_3', 'column_4', 'column_5'" in caplog.text


def test_spills_that_repeat_are_no_labels(tmp_path):
    spills = [" and so on", " and so on", " or not", " or not", *[""] * (len(TEXTS) - 4)]
    write_csv(tmp_path / "a.csv", ["v1", "v2", ""], zip(LABELS, TEXTS, spills, strict=True))
    assert read(tmp_path / "a.csv").given_names == LABELS


def test_a_code_at_the_start_of_each_line_is_its_label():
    data = read(INPUTS / "label_first.label")
    assert (len(data), data.given_names[:2]) == (60, ["GOOD:food", "BAD:food"])
    assert data.texts[:2] == [f"{text} ." for text in FIRST_TEXTS]


@given(st.lists(st.sampled_from(["What", "How", "I", "A", "the", "Bo:", "12:30"]), min_size=1, max_size=20))
def test_a_word_at_the_start_of_each_line_stays_in_its_text(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    lines = [f"{word} is line {number}" for number, word in enumerate(words)]
    path.write_text("\n".join(lines))
    assert read_table(path).columns == {"text": lines}


def test_the_advice_for_lines_that_start_with_a_word_for_a_label_can_be_followed(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("".join(f"{label} {text}\n" for text, label in zip(TEXTS, LABELS, strict=True)))
    with pytest.raises(InputError, match="put a tab between the label and the text") as refusal:
        read(path)
    assert "--label-column" not in str(refusal.value)
    path.write_text("".join(f"{label}\t{text}\n" for text, label in zip(TEXTS, LABELS, strict=True)))
    assert read(path).given_names == LABELS


def test_a_table_of_labels_alone_is_told_to_add_texts(tmp_path):
    write_csv(tmp_path / "a.csv", ["label"], zip(LABELS))
    with pytest.raises(InputError, match=r"no text column among 'label'. Add one"):
        read(tmp_path / "a.csv")


def test_a_json_file_of_splits_gives_each_of_them(caplog):
    path = INPUTS / "splits_of_pairs.json"
    splits = json.loads(path.read_text())
    data = read(path)
    parts = {"train": data, "test": read_test_set(path, data, ReadingOptions())}
    parts["val"] = read_test_set(path, data, ReadingOptions(), "val")
    assert {
        name: list(map(list, zip(own.texts, own.given_names, strict=True))) for name, own in parts.items()
    } == splits
    assert "has the splits 'train', 'val', 'test', and only 'train' was read" in caplog.text
    with pytest.raises(InputError, match=r"no split called 'dev'. Its splits are 'train', 'val', 'test'"):
        read_test_set(path, data, ReadingOptions(), "dev")


def test_records_may_be_arrays(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(list(zip(TEXTS, LABELS, strict=True))))
    data = read(tmp_path / "a.json")
    assert (data.texts, data.given_names) == (TEXTS, LABELS)


def test_an_object_of_uneven_lists_is_named(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"good": TEXTS[:3], "bad": TEXTS[3:]}))
    with pytest.raises(InputError, match="one object of lists that differ in length: 'good', 'bad'"):
        read(tmp_path / "a.json")


@pytest.mark.parametrize("form", ["bare", "padded", "workbook"])
@pytest.mark.parametrize("titles", [29, 30, 31, 400])
def test_title_rows_past_the_limit_are_told_the_limit(tmp_path, form, titles):
    rows = [[f"Note {number}", *[""] * (form == "padded")] for number in range(titles)]
    rows += [["text", "label"], *zip(TEXTS, LABELS, strict=True)]
    path = tmp_path / ("a.xlsx" if form == "workbook" else "a.csv")
    if form == "workbook":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
    else:
        write_csv(path, rows[0], rows[1:])
    if titles == 29:
        assert read(path).given_names == LABELS
    else:
        with pytest.raises(InputError, match=f"{titles} rows above its header, and the limit is 29"):
            read(path)


def test_title_rows_above_unusual_names_are_told_the_limit_too(tmp_path):
    rows = [*([f"Note {number}"] for number in range(40)), ["said", "kind"], *zip(TEXTS, LABELS, strict=True)]
    write_csv(tmp_path / "a.csv", rows[0], rows[1:])
    with pytest.raises(InputError, match="40 rows above its header, and the limit is 29"):
        read(tmp_path / "a.csv")


def test_a_file_that_fills_the_memory_is_not_blamed_on_a_model(tmp_path, monkeypatch, capsys):
    def run_out(path):
        raise MemoryError

    monkeypatch.setattr("hf_lld.io.tables.read_bytes", run_out)
    assert run("clean", INPUTS / "plain.csv", "--output", tmp_path / "out.csv") == 1
    assert "plain.csv does not fit in memory" in capsys.readouterr().err


def test_a_missing_second_opinion_names_its_own_flag():
    with pytest.raises(InputError, match=r"Choose one with --second-opinion\.$"):
        read(INPUTS / "plain.csv", second_opinion="model")


def test_a_test_set_need_not_have_the_label_column_that_was_trained_on(tmp_path):
    (tmp_path / "train.csv").write_text("text,llm_label\nA refund,billing\nA parcel,delivery\n")
    (tmp_path / "test.csv").write_text("text,label\nA courier,delivery\nAn invoice,billing\n")
    options = ReadingOptions(label_column=["llm_label"])
    test = read_test_set(tmp_path / "test.csv", read_labelled(tmp_path / "train.csv", options), options)
    assert [test.classes[label] for label in test.given] == ["delivery", "billing"]
