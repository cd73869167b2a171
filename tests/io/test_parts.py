"""A table that is read or written in parts must equal the one that is read or written whole."""

import gzip
import json

import datasets
import pandas as pd
import pyarrow.parquet as pq
import pytest

from hf_lld.errors import InputError
from hf_lld.io.cells import plain_values
from hf_lld.io.parts import reading, text_file
from hf_lld.io.parts.reading import read_in_parts
from hf_lld.io.parts.writing import FORMATS_IN_PARTS, write_parts
from hf_lld.io.table_writing import write_table
from hf_lld.io.tables import read_table

ROWS = 61
TEXTS = [f'Row {row} says "yes", and\r\ngoes on 😀' if row % 7 == 0 else f"Row {row} is plain" for row in range(ROWS)]
FRAME = pd.DataFrame({"id": range(ROWS), "text": TEXTS})
CSV = FRAME.to_csv(index=False)
# The types of these values are known only near the end.
RECORDS = [
    *({"text": text, "score": 1, "code": 7, "tags": [], "meta": {"a": 1}} for text in TEXTS[:-2]),
    {"text": "Late", "score": 0.5, "code": "x", "tags": [{"name": "b"}], "meta": {"b": "c"}, "late": True},
    {},
]
JSON_LINES = "".join(f"{json.dumps(record)}\n" for record in RECORDS)
PLAIN_LINES = "".join(f"Row {row} is plain\n" for row in range(ROWS))
FRENCH = "Le café était déjà fermé à côté de l'hôtel, où nous étions très heureux.\n"

FILES = {
    "plain.csv": CSV.encode(),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "marked.csv": CSV.encode("utf-8-sig"),
    "wide.csv": CSV.encode("utf-16"),
    "declared.csv": f"sep=;\r\n{FRAME.to_csv(index=False, sep=';')}".encode(),
    "titled.csv": f"An export\n\n{CSV}id,text\n99\n".encode(),
    "indexed.csv": FRAME.to_csv().encode(),
    "untitled.csv": ("id,,text\n" + "1, ,a b\n" * ROWS + "2,late,c d\n").encode(),
    "twice.csv": ("text,text,,\n" + "a b,c d,,\n" * ROWS + "e f,g h,late,\n").encode(),
    "late_accents.csv": ("text\n" + PLAIN_LINES + FRENCH.replace(",", "") * 9).encode("cp1252"),
    "late_quote.tsv": ("id\ttext\n" + "1\tplain words\n" * ROWS + '2\t"stray\n3\tlast\n').encode(),
    "lines.txt": PLAIN_LINES.replace("\n", "\r\n\r\n").encode(),
    "coded.txt": ("LOC:city Where is it\nHUM:ind Who is it\n" * ROWS).encode(),
    "nearly_coded.txt": ("LOC:city Where is it\nHUM:ind Who is it\n" * ROWS + "Not a code\n").encode(),
    "fasttext.txt": ("__label__a some text\n__label__a __label__b more text\n" * ROWS).encode(),
    "records.jsonl": JSON_LINES.encode(),
    "returns.jsonl": ('{"text": "two\r\nlines"}\r' * ROWS).encode(),
    "arrays.jsonl": ('["some text", "a"]\n' * ROWS).encode(),
    "indented.jsonl": "".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
    "one_line.json": json.dumps(RECORDS).encode(),
    "strings.json": json.dumps(TEXTS, indent=1).encode(),
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(reading, "PART_CHARACTERS", 300)
    monkeypatch.setattr(reading, "PART_ROWS", 10)
    monkeypatch.setattr(text_file, "CHUNK_SIZE", 256)


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return str(folder / name)


def assert_same_as_whole(source, caplog, **options):
    whole = read_table(source, **options)
    notices = list(caplog.messages)
    caplog.clear()
    parts = list(read_in_parts(source, **options))
    assert caplog.messages == notices
    assert len(parts) > 2 and max(map(len, parts)) <= 10
    assert all(list(part.columns) == list(whole.columns) for part in parts)
    for name, column in whole.columns.items():
        assert [cell for part in parts for cell in part.columns[name]] == column
        assert [value for part in parts for value in plain_values(part.columns[name])] == plain_values(column)


@pytest.mark.parametrize("name", FILES)
def test_the_parts_have_the_rows_and_the_notices_of_the_whole_file(tmp_path, caplog, name):
    assert_same_as_whole(saved(tmp_path, name, FILES[name]), caplog)


def test_a_named_encoding_is_followed(tmp_path, caplog):
    source = saved(tmp_path, "greek.csv", ("text\n" + "Καλημέρα κόσμε\n" * ROWS).encode("cp1253"))
    assert_same_as_whole(source, caplog, encoding="cp1253")
    for encoding in ("utf-8", "no-such"):
        with pytest.raises(InputError, match=f"Cannot read .* as {encoding}"):
            read_in_parts(source, encoding=encoding)


def test_parquet_keeps_its_index_and_its_types(tmp_path, caplog):
    frame = FRAME.assign(kind=pd.Categorical(["a", "b"] * 30 + ["c"])).set_axis(pd.RangeIndex(5, 5 + 2 * ROWS, 2))
    frame.to_parquet(tmp_path / "in.parquet", row_group_size=25)
    assert_same_as_whole(str(tmp_path / "in.parquet"), caplog)
    write_parts(tmp_path / "out.parquet", (part.columns for part in read_in_parts(str(tmp_path / "in.parquet"))))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame)


def test_a_hub_dataset_keeps_the_names_of_its_classes(monkeypatch, caplog):
    rows = datasets.Dataset.from_dict({"text": TEXTS, "label": ["no"] * 60 + ["yes"]}).class_encode_column("label")
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: rows)
    assert_same_as_whole("owner/name", caplog)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("small.csv", "text\nshort\n"),
        ("wrapped.json", json.dumps({"data": RECORDS})),
        ("fenced.txt", f"```csv\n{CSV}```"),
        ("words.conll", "Paris B-LOC\nis O\n\n" * ROWS),
    ],
)
def test_some_files_are_left_to_be_read_whole(tmp_path, name, content):
    assert read_in_parts(saved(tmp_path, name, content.encode())) is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quote.csv", f'{CSV}99,"never closed\n'.encode()),
        ("wide.csv", f"{CSV}99,one,too many\n".encode()),
        ("broken.jsonl", f'{JSON_LINES}{{"text": oops}}\n{JSON_LINES}'.encode()),
        ("cut.jsonl", f'{JSON_LINES}{{"text": "cut'.encode()),
        ("number.jsonl", f"{JSON_LINES}7\n".encode()),
        ("cut.json", json.dumps(RECORDS, indent=1).removesuffix("]").encode()),
        ("one_line.json", json.dumps(RECORDS).replace("true", "oops").encode()),
        ("no_comma.json", json.dumps(RECORDS).replace(", {}", " {}").encode()),
        ("cut.csv.gz", gzip.compress(CSV.encode())[:-20]),
        ("cut.parquet", FRAME.to_parquet()[:-20]),
        ("empty.parquet", FRAME[:0].to_parquet()),
        ("blank.csv", b"text" + b"\n" * 999),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_anywhere_is_refused_on_opening_as_in_the_whole_file(tmp_path, name, content):
    source = saved(tmp_path, name, content)
    with pytest.raises(InputError) as whole:
        read_table(source)
    with pytest.raises(InputError) as in_parts:
        read_in_parts(source)
    assert str(in_parts.value) == str(whole.value)


@pytest.mark.parametrize("suffix", FORMATS_IN_PARTS)
def test_parts_are_written_as_the_whole_table_is(tmp_path, suffix):
    source = saved(tmp_path, "in.jsonl", JSON_LINES.encode())
    whole, in_parts = tmp_path / f"whole{suffix}", tmp_path / f"parts{suffix}"
    write_table(whole, read_table(source).columns)
    write_parts(in_parts, (part.columns for part in read_in_parts(source)))
    if suffix == ".parquet":
        assert pq.read_table(in_parts).equals(pq.read_table(whole))
        assert plain_values(read_table(in_parts).columns["score"])[-3:] == [1.0, 0.5, None]
    else:
        assert in_parts.read_bytes() == whole.read_bytes()


@pytest.mark.parametrize("suffix", FORMATS_IN_PARTS)
def test_an_interruption_after_some_parts_keeps_the_earlier_file(tmp_path, suffix):
    def interrupted():
        yield {"text": ["one"]}
        raise KeyboardInterrupt

    saved(tmp_path, f"out{suffix}", b"earlier")
    with pytest.raises(KeyboardInterrupt):
        write_parts(tmp_path / f"out{suffix}", interrupted())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
