import json

import numpy as np
import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled

TAGS = [["a", "b"], ["b"], []]
WORDS = [["Ann", "Lee", "Bo", "ran"], ["#", "Rome"]]
IOB2 = [["B-PER", "I-PER", "B-PER", "O"], ["O", "B-LOC"]]
IOB1 = [["I-PER", "I-PER", "B-PER", "O"], ["O", "I-LOC"]]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="a.txt", reviewed=None, **options):
        (tmp_path / name).write_text(content, encoding="utf-8", newline="")
        return read_labelled(tmp_path / name, ReadingOptions(**options), reviewed)

    return write_and_read


def lines(**columns):
    return "\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))


def conll(tags, separator="\t", between="\n"):
    rows = zip(WORDS, tags, strict=True)
    return between.join("".join(f"{word}{separator}{tag}\n" for word, tag in zip(*row, strict=True)) for row in rows)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (lines(text="xyz", labels=TAGS), {}),
        (lines(text="xyz", labels=[["B", "a ", "b"], "b", []]), {}),
        (lines(text="xyz", labels=[[1.0, 1.0], [0.0, 1.0], [0.0, 0.0]]), {"classes": ["a", "b"]}),
        (lines(text="xyz", labels=[[1, 0], [0], []]), {"classes": ["b", "a"]}),
        (lines(text="xyz", tokens=[["x", "1", "2"], ["y", "3"], ["z"]], labels=TAGS), {}),
        ("text,label\nx,\"['a', 'b']\"\ny,['b']\nz,[]\n", {}),
        ("text,label\nx,a | b|\ny,b\nz,\n", {"label_separator": "|"}),
        ("text,a,b\nx,1,1\ny,0,1\nz,0,0\n", {"label_column": ["a", "b"]}),
        ("text,a,b\nx,X,x\ny,,x\nz,,\n", {"label_column": ["a", "b"]}),
        ("text;a;b\nx;TRUE;yes\ny;FALSE;Yes\nz;FALSE;no\n", {"label_column": ["A", "b"]}),
    ],
)
def test_every_way_to_write_tags(read, content, options):
    data = read(content, **options)
    assert (data.texts, data.classes, data.given_names) == (list("xyz"), ["a", "b"], TAGS)
    assert data.given.tolist() == [1, 1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (lines(text="xyz", labels=[["a", "b"], None, [-1]]), {}),
        ("text,a,b\nx,1,1\ny,,\nz,-1,0\n", {"label_column": ["a", "b"]}),
    ],
)
def test_no_label_is_not_the_same_as_no_tag(read, content, options, caplog):
    assert read(content, **options).given_names == [["a", "b"], None, None]
    assert "Set aside 2 unlabelled rows" in caplog.text


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        (lines(tokens=WORDS, labels=IOB2), "a.jsonl", {}),
        (lines(words=WORDS, tags=IOB1), "a.jsonl", {}),
        (
            lines(tokens=WORDS, ner_tags=[[1, 2, 1, 0], [0, 3]]),
            "a.jsonl",
            {"classes": ["O", "B-PER", "I-PER", "B-LOC"]},
        ),
        (lines(tokens=WORDS, labels=[["b-PER", "I_per", "B-PER", "o"], IOB2[1]]), "a.jsonl", {}),
        (conll(IOB2), "a.conll", {}),
        (conll(IOB2, between="\t\n").replace("\n", "\r\n"), "a.tsv", {}),
        ("-DOCSTART- -X- -X- O\n\n" + conll(IOB1, " NN I-NP ", "\n\n# id = 2\n"), "train.txt", {}),
    ],
)
def test_every_way_to_write_entities(read, content, name, options):
    data = read(content, name, **options)
    assert (data.task.words, data.given_names) == (WORDS, IOB2)
    assert data.classes == ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
    assert data.texts == ["Ann Lee Bo ran", "# Rome"]


def test_a_data_set_names_the_numbers_in_its_lists(tmp_path):
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=["O", "B-PER", "I-PER", "B-LOC"])))
    Dataset.from_dict({"tokens": WORDS, "ner_tags": [[1, 2, 1, 0], [0, 3]]}, features).save_to_disk(tmp_path)
    assert read_labelled(tmp_path, ReadingOptions()).given_names == IOB2


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (lines(tokens=WORDS, labels=[IOB2[0], ["O"]]), "a.jsonl", "Row 1 .* 2 words and 1 tag"),
        (lines(tokens=WORDS, labels=[IOB2[0], ["O", "S-LOC"]]), "a.jsonl", "Row 1 .* 'S-LOC', unlike the others"),
        (lines(tokens=WORDS, ner_tags=[[1, 2, 1, 0], [0, 3]]), "a.jsonl", "Row 0 .* --classes O B-PER"),
        (lines(tokens=WORDS, labels=[["O"] * 4, ["O"] * 2]), "a.jsonl", "No row has any entities"),
        (conll(IOB2).replace("Rome\tB-LOC", "Rome"), "a.conll", "Line 7 .* in row 1, is 'Rome'"),
        (conll([IOB2[0], ["O", "U-LOC"]]), "a.txt", "Row 1 .* 'U-LOC'"),
        (lines(text="xy", labels=[["a", "b"], [[0, 1, "PER"]]]), "a.jsonl", "Row 0 .* Give it spans"),
        (lines(text="xy", labels=[[0.5, 1], [0, 1]]), "a.jsonl", "Row 0 .* 0 and 1"),
    ],
)
def test_bad_input_names_its_row(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_an_entity_that_starts_inside_is_read_as_begun(read, caplog):
    assert read(lines(tokens=[*WORDS, ["Al"]], labels=[*IOB2, ["I-PER"]])).given_names[2] == ["B-PER"]
    assert "starts with I- in row 2" in caplog.text


@given(st.lists(st.lists(st.integers(0, 4), max_size=6), min_size=1, max_size=4))
def test_both_schemes_mark_the_same_entities(rows):
    task = WordTask(len(rows), [["w"] * len(row) for row in rows])
    tags = np.array([tag for row in rows for tag in row], dtype=np.int64)
    expected = []
    for start, row in zip(task.starts, rows, strict=False):
        for at, tag in enumerate(row):
            if tag in (2, 4) and at and row[at - 1] in (tag - 1, tag):
                expected[-1][1] += 1
            elif tag:
                expected.append([start + at, start + at, (tag - 1) // 2])
    valid = iob.as_iob2(tags, task.is_first)
    assert np.column_stack(task.marks(valid)).tolist() == expected
    assert iob.as_iob2(iob.as_iob1(valid, task.is_first), task.is_first).tolist() == valid.tolist()


@pytest.mark.parametrize("written", ['["b", "a"]', "a, B", "b#a", ["a", "b"], [1, 1]])
def test_a_reviewer_writes_tags_in_any_form(read, written):
    data = read(lines(text="xyz", labels=TAGS), reviewed={0: [], 2: written})
    assert data.reviewed.tolist() == [0, 0, -1, -1, 1, 1]


def test_a_reviewer_adds_a_tag_and_a_type(read):
    data = read(lines(text="xyz", labels=TAGS), reviewed={2: ["aa"]})
    assert (data.classes, data.given_names, data.reviewed[6:].tolist()) == (["a", "aa", "b"], TAGS, [0, 1, 0])
    data = read(conll(IOB2), reviewed={1: "I-ORG I-ORG"})
    assert (data.given_names, data.task.names(data.reviewed, data.classes)) == (IOB2, [None, ["B-ORG", "I-ORG"]])
    with pytest.raises(InputError, match=r"row 1 in the dict of reviews .* 1 tag for 2 words"):
        read(conll(IOB2), reviewed={1: ["O"]})
