import csv
import gzip
import io
import json

import datasets
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.io.tables import read_table

COLUMNS = {"text": ["good, really", "null", "bad; sadly"], "label": ["01", "1", "01"]}
RECORDS = [{"text": text, "label": label} for text, label in zip(*COLUMNS.values(), strict=True)]
BODY = '"good, really",01\nnull,1\nbad; sadly,01\n'
CSV = "text,label\n" + BODY
SEMICOLONS = 'text;label\ngood, really;01\nnull;1\n"bad; sadly";01\n'
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAME_TABLE = {
    "plain.csv": CSV,
    "semicolons.csv": SEMICOLONS,
    "tabs.csv": "text\tlabel\ngood, really\t01\nnull\t1\nbad; sadly\t01",
    "bars.txt": "text|label\ngood, really|01\nnull|1\nbad; sadly|01\n",
    "declared.csv": "sep=;\n" + SEMICOLONS,
    "title.csv": "Reviews, spring export\n\n" + CSV,
    "padded_title.csv": "Text,\n,\n" + CSV,
    "details.csv": "Exported,today\nDescription,all of it\n\n" + CSV,
    "empty_rows.csv": "\n" + CSV.replace("null", "\n   \n,\nnull") + ",\n\n",
    "spaced.csv": 'text , label\n"good, really", 01\nnull, 1\nbad; sadly, 01\n',
    "trailing_separator.csv": CSV.replace("\n", ",\n"),
    "joined.csv": CSV.replace("null", "text,label\nnull"),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "no_extension": CSV,
    "lines.jsonl": JSON_LINES,
    "misnamed.csv": JSON_LINES,
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "indented.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": json.dumps(COLUMNS),
    "by_number.json": json.dumps(dict(enumerate(RECORDS))),
    "pandas.json": json.dumps({name: dict(enumerate(values)) for name, values in COLUMNS.items()}),
    "split.json": json.dumps({"columns": list(COLUMNS), "data": [list(record.values()) for record in RECORDS]}),
    "fasttext.txt": "__label__01 good, really\n\nnull __label__1\n__label__01\tbad; sadly\n",
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name).columns

    return write_and_read


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_table(read, name):
    assert read(name, SAME_TABLE[name]) == COLUMNS
    assert read(f"{name.upper()}.gz", gzip.compress(SAME_TABLE[name].replace("\n", "\r\n").encode("utf-16"))) == COLUMNS


texts = st.text(st.sampled_from(list("ab ,;|\t\"'\n\\é\x85\u2028中")), max_size=12)


@given(
    st.lists(st.tuples(texts, st.sampled_from(["01", "1", "NA", "a b"])), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator, quoting, encoding):
    content = io.StringIO()
    csv.writer(content, delimiter=separator, quoting=quoting).writerows([("text", "label"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(content.getvalue().encode(encoding))
    assert list(zip(*read_table(path).columns.values(), strict=True)) == rows


pieces = [*'{}[]",;:\t\n 0', "text", "label", "null", "__label__", "sep=", "```", "PAR1", "PK\x03\x04", "\xff", "\x00"]


@given(st.lists(st.sampled_from(pieces), max_size=20), st.sampled_from([".csv", ".json", ".txt"]))
@example(["sep=", '"', "\n", "text"], ".csv")
@example(["sep=", " ", "\n", "text", " ", " ", "label"], ".csv")
def test_any_file_gives_a_rectangle_or_one_line(tmp_path_factory, parts, suffix):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    path.write_bytes("".join(parts).encode("latin-1"))
    try:
        table = read_table(path)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert {len(column) for column in table.columns.values()} == {len(table)}


def test_a_tsv_without_quoting_keeps_its_quotes(read):
    texts = ['"an opening quote', "plain", 'a closing one"']
    assert read("a.tsv", "text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts))["text"] == texts
    assert read("b.tsv", 'text\tlabel\n"Up" is good\t1\n')["text"] == ['"Up" is good']
    assert read("c.tsv", 'text\tlabel\n"Up"\t1\nsay "up"\t1\n')["text"] == ['"Up"', 'say "up"']


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize("ids", [["a", "b", "c"], ["7", "3", "9"]])
def test_the_keys_of_json_records_are_kept(read, orient, ids):
    assert read("a.json", pd.DataFrame(COLUMNS, ids).to_json(orient=orient)) == {"index": ids, **COLUMNS}


def test_a_date_out_of_range_is_named(tmp_path):
    pq.write_table(pa.table({"sent": pa.array([16 * 10**14], pa.timestamp("ms"))}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="'sent' has a date"):
        read_table(tmp_path / "a.parquet")


def test_the_numbers_of_words_are_not_the_words(read):
    columns = read("a.conll", "1\tAda\tB-PER\n2\t7\tO\n")
    assert columns == {"column_1": ['["1", "2"]'], "tokens": ['["Ada", "7"]'], "labels": ['["B-PER", "O"]']}


def test_one_column_keeps_its_commas_and_its_quoted_empty_text(read):
    assert read("a.csv", 'text\nwell, yes\n""\n\nno, never\n') == {"text": ["well, yes", "", "no, never"]}


def test_a_text_file_has_a_text_on_each_line(read):
    assert read("a.txt", 'well, yes\n\n"no", never\n') == {"text": ["well, yes", '"no", never']}


def test_a_file_without_a_header_loses_no_row(read, caplog):
    assert read("a.csv", BODY) == {"column_1": COLUMNS["text"], "column_2": COLUMNS["label"]}
    assert "no header" in caplog.text


def test_a_class_named_like_a_column_is_not_a_header(read):
    body = "thanks a lot,praise\nwhere is it,question\nwhy is it so,question\nhow is it,question\n"
    assert len(read("a.csv", "said,kind\n" + body)["said"]) == 4


@pytest.mark.parametrize("name", ["text", "email"])
def test_a_column_named_like_a_class_is_a_header(read, name):
    assert list(read("a.csv", f"{name},spam\nwin a large prize today,spam\nlunch at noon as usual,ham\n")) == [
        name,
        "spam",
    ]


def test_unnamed_and_repeated_columns_are_kept(read):
    assert list(read("a.csv", ",text,label,label\n0,a,x,y\n")) == ["column_1", "text", "label", "label_4"]


def test_short_rows_are_filled_and_named(read, caplog):
    assert read("a.csv", "text,label\na\nb,1\n")["label"] == ["", "1"]
    assert "line 2" in caplog.text


def test_long_texts_and_late_word_labels(read):
    columns = read("a.csv", "text,label\n" + "a,1\n" * 10_000 + "word " * 50_000 + ",other\n")
    assert (len(columns["text"][-1]), columns["label"][-2:]) == (250_000, ["1", "other"])


def test_quoted_line_breaks_throughout_a_large_file(read):
    assert read("a.csv", "text,label\n" + '"a\nb\nc",1\n' * 30_000)["text"] == ["a\nb\nc"] * 30_000


def test_json_values_become_text(read):
    content = '{"label": 1, "x": [1]}\n{"label": null}\n{"label": true, "x": "\\ud83d"}\n{"label": 2.0, "x": 0.5}'
    assert read("a.jsonl", content) == {"label": ["1", "", "true", "2"], "x": ["[1]", "", "\ufffd", "0.5"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.json", "[]", "no rows|is empty"),
        ("a.csv", "text,label\n", "header but no rows"),
        ("a.csv", 'text,label\n"two\nlines",1\nwell, yes,1\n', "Line 4 .* 3 fields"),
        ("a.csv", 'text,label\na,1\n"cut off,1\nb,0\n', "Line 3 .* quote"),
        ("a.jsonl", JSON_LINES + '{"text": "cut', "Line 4 .* not valid JSON"),
        ("a.jsonl", JSON_LINES + "7", "Record 4"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.csv", 'text,label\n"open,1\nb,0\n"Up" is good,1\n', "Line 2 .* quote"),
        ("a.parquet", "PAR1 cut", "damaged"),
        ("a.xlsx", "PK\x03\x04 cut", "not a readable xlsx"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "old or password-protected"),
        ("a.csv", "<!DOCTYPE html><html>", "web page"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_broken_file_gets_its_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


@pytest.mark.parametrize("source", ["missing.csv", "data/missing.JSONL.gz", "./missing", ""])
def test_a_missing_file_is_not_looked_for_on_the_hub(source):
    with pytest.raises(InputError, match="no file or folder"):
        read_table(source)


def test_a_workbook_with_notes_and_a_title(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Rows")
    for row in [["Reviews"], [], [None, "text", "label"], *([None, *record.values()] for record in RECORDS)]:
        sheet.append(row)
    sheet["C5"] = 1
    workbook.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").columns == COLUMNS
    assert "only 'Rows'" in caplog.text


@pytest.mark.parametrize("root", [".", "train"])
def test_a_folder_for_each_class(tmp_path, root):
    for name in ["pos/1.txt", "neg/1.txt", "neg/.DS_Store", "README"]:
        (tmp_path / root / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / root / name).write_text(f"in {name}\n")
    columns = read_table(tmp_path).columns
    assert (columns["text"], columns["label"]) == (["in neg/1.txt", "in pos/1.txt"], ["neg", "pos"])


def test_a_folder_of_split_files(tmp_path):
    (tmp_path / "train.csv").write_text("text,label\na,1\n")
    (tmp_path / "test.csv").write_text(CSV)
    assert read_table(tmp_path, split="test").columns == COLUMNS


def test_class_labels_are_read_by_name(tmp_path):
    features = datasets.Features(names=datasets.Value("string"), label=datasets.ClassLabel(names=["bad", "good"]))
    dataset = datasets.Dataset.from_dict({"names": ["a", "b", "c"], "label": [1, -1, 0]}, features)
    dataset.to_parquet(tmp_path / "a.parquet")
    datasets.DatasetDict(train=dataset).save_to_disk(tmp_path / "saved")
    for source in ("a.parquet", "saved"):
        assert read_table(tmp_path / source).columns["label"] == ["good", "", "bad"]
    with pytest.raises(InputError, match="Its splits are 'train'"):
        read_table(tmp_path / "saved", split="test")


def test_merged_cells_fill_their_rows_below_the_header(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Reviews"], ["Satz", "Klasse"], ["a", "x"], ["b"], [], ["c"], ["d"], ["e", 2], ["f"]]:
        workbook.active.append(row)
    for cells in ("A1:B1", "B3:B6", "B8:B9"):
        workbook.active.merge_cells(cells)
    workbook.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").columns == {"Satz": list("abcdef"), "Klasse": ["x", "x", "x", "", "2", "2"]}
