"""Entities as spans, in other schemes of tags, and in the many forms of CoNLL."""

import json

import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lld import audit_labels
from hf_lld.errors import InputError
from hf_lld.io.tables import read_table
from hf_lld.labels.kinds import iob
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.from_python import labelled_texts
from hf_lld.labels.reading.tables import read_labelled
from hf_lld.labels.reviews.files import with_reviews
from tests.cli.commands import read_csv, run, write_csv
from tests.labels.exports import INPUTS

FORMS = sorted(path.name for path in INPUTS.glob("ner_*") if path.name != "ner_word_a_row.csv")
TEXTS = ["Ada Lovelace saw Turin.", "Nobody came.", "Oslo-Lima, by Bo's ship"]
SPANS = [[[0, 12, "PER"], [17, 22, "LOC"]], [], [[0, 4, "LOC"], [5, 9, "LOC"], [14, 16, "PER"]]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC", "O"], ["O"] * 3, ["B-LOC", "O", "B-LOC", "O", "O", "B-PER", "O", "O"]]
# How each tool writes one span of a text.
WRITERS = {
    "doccano": lambda text, start, end, kind: [start, end, kind],
    "doccano, relations": lambda text, start, end, kind: {"label": kind, "start_offset": start, "end_offset": end},
    "Label Studio": lambda text, start, end, kind: {
        "start": start,
        "end": end,
        "text": text[start:end],
        "labels": [kind],
    },
    "Argilla 1": lambda text, start, end, kind: [kind, start, end],
    "pipeline": lambda text, start, end, kind: {
        "entity_group": kind,
        "word": text[start:end],
        "start": start,
        "end": end,
    },
}
# How each holds the spans of a text.
RECORDS = {
    "spaCy": lambda text, spans: [text, {"entities": spans}],
    "datasets": lambda text, spans: {
        "text": text,
        "ents": {key: [span[at] for span in spans] for at, key in enumerate(["start", "end", "label"])},
    },
    "Argilla": lambda text, spans: {
        "text": text,
        "ner.responses": [[dict(zip(["start", "end", "label"], span, strict=True)) for span in spans]],
        "ner.responses.users": [text[0]],
        "ner.responses.status": ["submitted"],
    },
    "Label Studio, JSON-MIN": lambda text, spans: {
        "annotation_id": len(text),
        "annotator": len(text),
        "text": text,
        **({"ner": [WRITERS["Label Studio"](text, *span) for span in spans]} if spans else {}),
    },
}


def read(path, reviewed=None, **options):
    return read_labelled(path, ReadingOptions(**options), reviewed)


def jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def cleaned(source, output, reviews, *flags):
    """Clean with these right labels, by row."""
    reviewed = output.with_name("reviewed.csv")
    write_csv(reviewed, ["row", "reviewed_label"], [(row, json.dumps(label)) for row, label in reviews.items()])
    assert run("clean", source, "--output", output, "--encoder", "none", "--reviewed", reviewed, *flags) == 0
    return output


def records(path):
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_read_as_plain_and_written_back_in_its_own(name, tmp_path):
    plain, data = read(INPUTS / "ner_plain.jsonl"), read(INPUTS / name)
    assert data.task.words == plain.task.words
    assert all(own in (tags, None) for own, tags in zip(data.given_names, plain.given_names, strict=True))
    assert data.given_names.count(None) == (4 if "prodigy" in name else 0)

    right = {1: [*plain.given_names[0]], 22: [tag.replace("PER", "ORG") for tag in plain.given_names[22]]}
    suffix = ".conll" if name.endswith(".tsv") else (INPUTS / name).suffix
    again = read(cleaned(INPUTS / name, tmp_path / f"clean{suffix}", right))
    assert again.given_names == [right.get(row, tags) for row, tags in enumerate(data.given_names)]
    assert (again.texts, again.task.scheme, type(again.typed_labels[1][0])) == (
        data.texts,
        data.task.scheme,
        type(data.typed_labels[0][0]),
    )
    assert again.typed_labels[2:22] == data.typed_labels[2:22]


def test_wikigold_as_spans_is_wikigold_as_tags(shared_data, tmp_path):
    tags = read(shared_data / "tokens/wikigold/train.jsonl")
    spans = [[] for _ in tags.texts]
    for row, (words, names) in enumerate(zip(tags.task.words, tags.given_names, strict=True)):
        for at, (word, name) in enumerate(zip(words, names, strict=True)):
            start = len(" ".join([*words[:at], ""]))
            if name != "O":
                start = spans[row].pop()[0] if name[0] == "I" else start
                spans[row].append([start, len(" ".join([*words[:at], word])), name[2:]])
    data = labelled_texts(tags.texts, spans, ReadingOptions())
    assert (data.task.words, data.given_names) == (tags.task.words, tags.given_names)


@pytest.mark.parametrize("tool", WRITERS)
def test_a_new_span_is_written_as_the_others(tool):
    def written(text, spans):
        return [WRITERS[tool](text, *span) for span in spans]

    frame = pd.DataFrame({"text": TEXTS, "entities": list(map(written, TEXTS, SPANS))})
    audit = audit_labels(frame, encoder=None, reviewed={1: [[0, 6, "PER"]]})
    assert audit.data.given_names == TAGS
    assert audit.apply(frame)["entities"].tolist() == list(map(written, TEXTS, [SPANS[0], [[0, 6, "PER"]], SPANS[2]]))


@pytest.mark.parametrize("tool", RECORDS)
def test_each_container_of_spans(tool, tmp_path):
    source = jsonl(tmp_path / "a.jsonl", map(RECORDS[tool], TEXTS, SPANS))
    assert read(source).given_names == TAGS
    again = read(cleaned(source, tmp_path / "b.jsonl", {0: [], 1: [[0, 6, "PER"]]}))
    assert again.given_names == [["O"] * 5, ["B-PER", "O", "O"], TAGS[2]]


def test_spans_in_a_dataset_and_in_lists():
    spans = [[WRITERS["doccano, relations"]("", *span) for span in own] for own in SPANS]
    dataset = Dataset.from_dict({"text": TEXTS, "spans": spans})
    for audit in (
        audit_labels(dataset, encoder=None, reviewed={0: [[0, 3, "PER"]]}),
        audit_labels(TEXTS, [{"entities": own} for own in spans], encoder=None, reviewed={0: [[0, 3, "PER"]]}),
    ):
        applied = audit.apply(dataset)
        assert applied["spans"] == [[{"label": "PER", "start_offset": 0, "end_offset": 3}], *spans[1:]]
        assert applied.features["spans"] == dataset.features["spans"]


def test_a_span_that_cuts_a_word_keeps_its_offsets_and_id_unless_corrected(tmp_path, caplog):
    def row(*spans):
        keys = ["start", "end", "label", "id"]
        return {"text": "An Oslo-based firm, Acme.", "spans": [dict(zip(keys, span, strict=False)) for span in spans]}

    source = jsonl(tmp_path / "a.jsonl", [row((3, 7, "LOC", 9))] * 3)
    reviews = {
        0: ["O", "B-LOC", "O", "O", "B-ORG", "O"],
        1: ["O", "B-ORG", *"OOOO"],
        2: [[3, 13, "LOC"], [20, 23, "X"]],
    }
    assert [
        own["spans"] for own in records(cleaned(source, tmp_path / "b.jsonl", reviews, "--text-column", "text"))
    ] == [
        row((3, 7, "LOC", 9), (20, 24, "ORG"))["spans"],
        row((3, 7, "ORG", 9))["spans"],
        row((3, 13, "LOC", 9), (20, 23, "X"))["spans"],
    ]
    assert "starts or ends inside a word in 3 rows" in caplog.text


def test_label_studio_keeps_its_ids_and_prodigy_gets_its_tokens(tmp_path):
    tasks = json.loads((INPUTS / "ner_label_studio.json").read_text())
    for number, task in enumerate(tasks):
        task["updated_by"] = number % 2
        task["annotations"][0]["result"][0]["id"] = "kept"
    right = {1: [[0, 10, "PER"], [19, 23, "LOC"]]}
    task = records(cleaned(jsonl(tmp_path / "a.jsonl", tasks), tmp_path / "b.jsonl", right))[1]
    new = {"start": 19, "end": 23, "text": "Oslo", "labels": ["LOC"]}
    assert task["annotations"][0]["result"] == [
        tasks[1]["annotations"][0]["result"][0],
        {"from_name": "label", "to_name": "text", "type": "labels", "value": new},
    ]
    task = records(cleaned(INPUTS / "ner_prodigy.jsonl", tmp_path / "c.jsonl", right))[1]
    assert task["spans"][1] == {"start": 19, "end": 23, "label": "LOC", "token_start": 4, "token_end": 4}


def test_offsets_count_carriage_returns_and_a_quote_outranks_them(tmp_path):
    write_csv(tmp_path / "a.csv", ["text", "label"], [("Hi\r\n\r\nBo, a cat", "[(6, 8, 'PER')]")])
    assert read(tmp_path / "a.csv").given_names == [["O", "B-PER", "O", "O", "O"]]
    row = read_csv(cleaned(tmp_path / "a.csv", tmp_path / "b.csv", {0: [[6, 8, "ANIMAL"]]}))[0]
    assert (row["text"], row["label"]) == ("Hi\r\n\r\nBo, a cat", "[(6, 8, 'ANIMAL')]")
    in_utf16 = [{"start": 7, "end": 9, "text": "Bo", "labels": ["PER"]}]
    assert labelled_texts(["😀😀😀 Bo is Bob"], [in_utf16], ReadingOptions()).given_names[0][1] == "B-PER"


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([[0, 12, "PER"], [4, 12, "ORG"]], "Row 1 .* overlap: 'PER: Ada Lovelace', 'ORG: Lovelace'"),
        ([{"start": 0, "end": 3, "labels": ["PER", "ORG"]}], "Row 1 .* overlap"),
        ([[17, 40, "LOC"]], "Row 1 .* from 17 to 40, in 23 characters"),
        ([[1, 2, "PER"], [5, 6, "LOC"]], "start inside a word, as in row 1"),
    ],
)
def test_spans_that_cannot_be_are_refused_by_row(spans, message):
    with pytest.raises(InputError, match=message):
        labelled_texts([TEXTS[0]] * 2, [[[0, 3, "PER"]], spans], ReadingOptions())


def test_the_queue_and_the_page_both_come_back_as_reviews(tmp_path):
    source = INPUTS / "ner_doccano.jsonl"
    assert run("audit", source, "--output-dir", tmp_path / "audit", "--encoder", "none") == 0
    issues = {int(line["row"]): line for line in read_csv(tmp_path / "audit/issues.csv")}
    assert json.loads(issues[0]["label"]) == json.loads(issues[0]["suggested_label"]) == records(source)[0]["label"]
    queue = read_csv(tmp_path / "audit/queue.csv")
    assert all(len(span) == 3 for line in queue for span in json.loads(line["suggested_label"]))
    write_csv(tmp_path / "q.csv", queue[0], [{**line, "reviewed_label": line["label"]}.values() for line in queue])
    write_csv(tmp_path / "page.csv", ["row", "label", "text"], [(1, json.dumps([*"OOOOOOO"]), issues[1]["text"])])
    data = read(source, [tmp_path / "q.csv", tmp_path / "page.csv"])
    assert data.task.names(data.reviewed, data.classes) == [data.given_names[0], [*"OOOOOOO"], *data.given_names[2:]]
    with pytest.raises(InputError, match="Write spans, such as"):
        with_reviews(read(source), {1: "Oslo"})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab .,-'\n中😀", min_size=1, max_size=30), st.lists(st.integers(0, 30), max_size=8, unique=True))
def test_any_spans_come_back_as_they_were(text, offsets):
    offsets = sorted(offset + 2 for offset in offsets if offset <= len(text))
    spans = [[start, end, "X"] for start, end in zip(offsets[::2], offsets[1::2], strict=False)]
    texts, labels = [f"Q {text}", *["😀 Bo ran"] * 9], [spans, *[[[2, 4, "X"]]] * 9]
    data = labelled_texts(texts, labels, ReadingOptions())
    assert "".join(data.task.words[0]) == "".join(texts[0].split())
    assert data.given_names[0].count("B-X") == sum(bool(texts[0][start:end].strip()) for start, end, _ in spans)
    assert data.task.to_review(data.given, data.classes) == labels


@pytest.mark.parametrize(
    ("scheme", "tags"), [("BIES", "S S B I E O B E"), ("BILU", "U U B I L O B L"), ("BMES", "S S B M E O B E")]
)
def test_schemes_by_hand(scheme, tags):
    theirs, ours = ([tag if tag == "O" else f"{tag}-X" for tag in own.split()] for own in (tags, "B B B I I O B I"))
    assert (iob.scheme_of([theirs]), iob.from_scheme(theirs), iob.in_scheme(ours, scheme)) == (scheme, ours, theirs)


def test_conll_keeps_its_comments_ranges_and_order_of_columns(tmp_path):
    content = "# id = 1\n1\tVa\tO\t-\n2-3\tau\t_\t_\n2\tà\tO\t-\n3\tle\tO\t-\n3.1\t_\t_\t_\n4\tMans\t{}\t-\n\n"
    (tmp_path / "a.iob2").write_text(content.format("B-PER"), encoding="utf-8")
    assert read(tmp_path / "a.iob2").task.words == [["Va", "à", "le", "Mans"]]
    output = cleaned(tmp_path / "a.iob2", tmp_path / "b.iob2", {0: [*"OOO", "B-LOC"]})
    assert output.read_text(encoding="utf-8") == content.format("B-LOC")


def test_of_two_columns_of_tags_the_first_is_read_unless_it_is_of_phrases(tmp_path, caplog):
    read(INPUTS / "ner_nested_columns.tsv")
    assert "2 columns of tags" in caplog.text and "--label-column column_4" in caplog.text
    (tmp_path / "a.txt").write_text("-DOCSTART- -X- -X- O\n\nEU NNP B-NP B-ORG\nrejects VBZ B-VP O\n\n# # O O\n")
    assert read_table(tmp_path / "a.txt").columns["labels"].typed == [["B-ORG", "O"], ["O"]]


def test_conll_is_written_from_spans_and_from_rows_with_an_answer_key(tmp_path):
    spans = jsonl(tmp_path / "a.jsonl", [{"text": TEXTS[0], "label": SPANS[0]}])
    keyed = jsonl(tmp_path / "b.jsonl", [{"gold": ["B-X", *"OOOO"], "tokens": [*"abcde"], "labels": TAGS[0]}] * 2)
    for source in (spans, keyed):
        assert read(cleaned(source, tmp_path / "a.conll", {0: TAGS[0]})).given_names[0] == TAGS[0]


def test_a_new_type_among_ids_is_refused_until_it_has_one(tmp_path, capsys):
    source = jsonl(tmp_path / "a.jsonl", [{"tokens": ["Bo", "saw", "Rome"], "labels": [1, 0, 0]}] * 2)
    classes = ["--classes", "O", "B-PER", "I-PER"]
    with pytest.raises(AssertionError):
        cleaned(source, tmp_path / "b.jsonl", {0: ["B-PER", "O", "B-LOC"]}, *classes)
    assert "add 'B-LOC'. Add it at the end of --classes" in capsys.readouterr().err
    output = cleaned(source, tmp_path / "b.jsonl", {0: ["B-PER", "O", "B-LOC"]}, *classes, "B-LOC", "I-LOC")
    assert records(output)[0]["labels"] == [1, 0, 3]


def test_an_empty_row_does_not_make_sentences_conll(tmp_path):
    (tmp_path / "a.csv").write_text((INPUTS / "ner_spaced_tags.csv").read_text().replace("O\nTom", "O\n\nTom"))
    assert read(tmp_path / "a.csv").given_names == read(INPUTS / "ner_plain.jsonl").given_names


def test_types_that_differ_in_form_are_one_and_stay_as_typed():
    labels = [[[0, 2, kind]] for kind in ("PER", "PER", "per", "\uff30\uff25\uff32")]
    audit = audit_labels(["Bo ran", "Al ran", "Cy ran", "Di ran"], labels, encoder=None)
    assert (audit.classes, audit.suggested_labels) == (["O", "B-PER", "I-PER"], labels)


def test_spans_count_the_body_alone_and_another_control_is_named(tmp_path, caplog):
    value = WRITERS["Label Studio"](TEXTS[0], *SPANS[0][0])
    results = [{"from_name": name, "type": "labels", "value": value} for name in ("label", "role")]
    task = {"data": {"title": "The life of a mathematician", "text": TEXTS[0]}, "annotations": [{"result": results}]}
    other = {"data": {"title": "The day when nobody came", "text": TEXTS[1]}, "annotations": []}
    assert read(jsonl(tmp_path / "a.jsonl", [task, other])).given_names == [["B-PER", "I-PER", *"OOO"], None]
    assert "Left out the answers to 'role'" in caplog.text
