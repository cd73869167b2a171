"""`clean` marks where each label came from, and a later run on its output keeps the reviews."""

import json

import datasets
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lld import audit_labels, compare_models
from hf_lld.labels.annotations import Picked
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled
from tests import list_mistakes
from tests.cli.commands import read_csv, run, write_csv
from tests.labels.exports import INPUTS, RECORDS, choice, write_export
from tests.plain_mistakes import LABELS, NOISY, ROWS, TEXTS, WRONG

ADDED = ["original_label", "score", "label_source"]
OTHER = {"good": "bad", "bad": "good"}
# One review confirms a label that the texts dispute, and one changes a label that they confirm.
REVIEWS = {WRONG[0]: NOISY[WRONG[0]], 0: OTHER[LABELS[0]]}


def clean(source, output, *flags, reviews=None):
    if reviews:
        write_csv(output.with_name("reviewed.csv"), ["row", "reviewed_label"], reviews.items())
        flags = (*flags, "--reviewed", output.with_name("reviewed.csv"))
    assert run("clean", source, "--output", output, "--encoder", "none", *flags) == 0
    return output


def without_scores(path):
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [[(name, cell) for name, cell in record.items() if name != "score"] for record in records]


def reviewed_labels(path, **options):
    data = read_labelled(path, ReadingOptions(**options))
    assert set(data.reviews.picked) <= {Picked.HAND}
    names = data.task.names(data.reviewed, data.classes)
    return {row: name for row, name in enumerate(names) if name is not None}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_each_source_survives_a_second_run(tmp_path, suffix):
    write_csv(tmp_path / "in.csv", ["text", "label"], zip(TEXTS, [*NOISY[:-1], ""], strict=True))
    first = clean(tmp_path / "in.csv", tmp_path / f"first{suffix}", "--fill", reviews=REVIEWS)
    second = read_csv(clean(first, tmp_path / "second.csv"))
    sources = dict.fromkeys(WRONG, "corrected") | dict.fromkeys(REVIEWS, "reviewed") | {ROWS - 1: "filled"}
    assert list(second[0]) == ["text", "label", *ADDED]
    assert [line["label_source"] for line in second] == [sources.get(row, "given") for row in range(ROWS)]
    assert [line["label"] for line in second] == [REVIEWS.get(row, label) for row, label in enumerate(LABELS)]
    assert [line["original_label"] for line in second] == [*NOISY[:-1], ""]


def test_an_output_without_marks_keeps_its_review_and_takes_new_rows(tmp_path, capsys):
    before = read_csv(INPUTS / "cleaned_plus_new.csv")
    after = read_csv(clean(INPUTS / "cleaned_plus_new.csv", tmp_path / "out.csv"))
    assert list(after[0]) == ["text", "label", *ADDED]
    assert [row for row, line in enumerate(after) if line["label_source"] == "reviewed"] == [48]
    assert (after[48]["label"], after[47]["label_source"]) == ("delivery", "corrected")
    assert [line["original_label"] for line in after] == [line["original_label"] or line["label"] for line in before]
    assert "1 reviewed label, recognised by a score of exactly 0 or 1" in capsys.readouterr().err


@pytest.mark.parametrize(("last", "source"), [("good", "filled"), ("", "reviewed")])
def test_a_new_label_without_marks_was_reviewed_if_another_row_stayed_blank(last, source):
    scores = [0.01] * (ROWS - 2) + [0, 0]
    columns = {"label": [*LABELS[:-1], last], "original_label": [*LABELS[:-2], "", ""], "score": scores}
    table = pd.DataFrame({"text": TEXTS, **columns})
    assert audit_labels(table, encoder=None).apply(table)["label_source"][ROWS - 2] == source


def test_the_users_own_columns_of_those_names_are_left_alone():
    own = {"original_label": NOISY, "score": [0.9, 1] * (ROWS // 2), "label_source": "a model"}
    table = pd.DataFrame({"text": TEXTS, "label": NOISY, **own})
    assert not audit_labels(table, encoder=None).data.is_reviewed.any()
    first = audit_labels(table, encoder=None, reviewed=REVIEWS).apply(table)
    second = audit_labels(first, encoder=None).apply(first)
    assert list(second) == [*table, *(f"audit_{name}" for name in ADDED)]
    assert second[list(own)].equals(table[list(own)])
    assert second["label"].equals(first["label"])


@pytest.mark.parametrize("mark", ["reviewed", " Reviewed", "REVIEWED."])
def test_a_user_may_set_the_mark(mark):
    sources = [mark if row == WRONG[0] else "" for row in range(ROWS)]
    table = pd.DataFrame({"text": TEXTS, "label": NOISY, "Label Source": sources})
    after = audit_labels(table, encoder=None).apply(table)
    assert after.loc[WRONG[:2], "Label Source"].tolist() == ["reviewed", "corrected"]
    assert after["label"][WRONG[0]] == NOISY[WRONG[0]]


def test_marked_rows_are_no_sample_even_with_their_queue_and_a_new_review_wins():
    table = pd.DataFrame({"text": TEXTS, "label": NOISY})
    queue = pd.DataFrame(audit_labels(table, encoder=None).queue())[:40]
    queue["reviewed_label"] = [LABELS[row] for row in queue["row"]]
    audit = audit_labels(table, encoder=None, reviewed=queue)
    cleaned = audit.apply(table)
    row = queue["row"][0]
    again = audit_labels(cleaned, encoder=None, reviewed=[queue, {row: OTHER[LABELS[row]]}])
    assert audit.sampled_rows == (queue["picked"] != "uncertain").sum()
    assert (again.sampled_rows, again.summary["reviewed_rows"]) == (0, 40)
    assert again.apply(cleaned)["label"][row] == OTHER[LABELS[row]]


@pytest.mark.parametrize("kind", ["tags", "tag columns", "words", "spans"])
def test_reviewed_lists_are_kept(tmp_path, kind):
    flags = []
    if kind in ("tags", "tag columns"):
        table = pd.DataFrame({"text": list_mistakes.TEXTS, "label": list_mistakes.NOISY_TAGS})
        row = list_mistakes.MISSING[0]
        label = list_mistakes.NOISY_TAGS[row]
    else:
        table = pd.DataFrame({"tokens": list_mistakes.SENTENCES, "labels": list_mistakes.NOISY_ENTITIES})
        row = list_mistakes.UNTAGGED[0]
        label = list_mistakes.NOISY_ENTITIES[row]
    if kind == "tag columns":
        ticks = {tag: [int(tag in own) for own in table["label"]] for tag in list_mistakes.TAGS}
        table = table[["text"]].assign(**ticks)
        flags = [f"--label-column={tag}" for tag in ticks]
    if kind == "spans":
        spans = list(map(spans_of, table["tokens"], table["labels"]))
        table = pd.DataFrame({"text": table["tokens"].str.join(" "), "label": spans})
    table.to_json(tmp_path / "in.jsonl", orient="records", lines=True)
    first = clean(tmp_path / "in.jsonl", tmp_path / "first.jsonl", *flags, reviews={row: json.dumps(label)})
    assert without_scores(clean(first, tmp_path / "second.jsonl", *flags)) == without_scores(first)
    assert reviewed_labels(first, label_column=list_mistakes.TAGS if flags else ()) == {row: label}


def spans_of(words, tags):
    spans = []
    start = 0
    for word, tag in zip(words, tags, strict=True):
        if tag.startswith("B-"):
            spans.append([start, start + len(word), tag[2:]])
        elif tag.startswith("I-"):
            spans[-1][1] = start + len(word)
        start += len(word) + 1
    return spans


@pytest.mark.parametrize("form", RECORDS)
def test_an_export_keeps_its_reviews(tmp_path, form):
    write_export(tmp_path / "in.jsonl", form)
    first = clean(tmp_path / "in.jsonl", tmp_path / "first.jsonl", reviews={0: "good", 1: "bad"})
    assert reviewed_labels(first) == {0: "good", 1: "bad"}
    assert without_scores(clean(first, tmp_path / "second.jsonl")) == without_scores(first)


@pytest.mark.parametrize("form", ["columns", "export"])
def test_a_review_outlasts_the_annotators_whom_it_overruled(tmp_path, form):
    flags = []
    if form == "columns":
        table = pd.DataFrame({"text": TEXTS, "ann": NOISY, "bo": LABELS, "cy": LABELS})
        flags = [f"--annotator-column={name}" for name in table.columns[1:]]
    else:
        answers = [[choice(one), choice(other, completed_by=2)] for one, other in zip(NOISY, LABELS, strict=True)]
        table = pd.DataFrame({"data": [{"text": text} for text in TEXTS], "annotations": answers})
    table.to_json(tmp_path / "in.jsonl", orient="records", lines=True)
    first = clean(tmp_path / "in.jsonl", tmp_path / "first.jsonl", *flags, reviews={0: "bad", 1: "mixed"})
    second = clean(first, tmp_path / "second.jsonl", *flags)
    assert without_scores(second) == without_scores(first)
    assert [dict(record)["label"] for record in without_scores(second)[:3]] == ["bad", "mixed", LABELS[2]]


def test_a_dataset_keeps_its_features_and_takes_new_rows():
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["good", "bad"]))
    rows = datasets.Dataset.from_dict({"text": TEXTS, "label": NOISY}, features)
    old = rows.select(range(100))
    first = audit_labels(old, encoder=None, reviewed=REVIEWS).apply(old)
    both = datasets.concatenate_datasets([first, rows.select(range(100, ROWS))])
    second = audit_labels(both, encoder=None).apply(both)
    assert second.features == first.features
    assert second["original_label"][:] == rows["label"][:]
    assert features["label"].int2str(second["label"][:]) == [REVIEWS.get(row, own) for row, own in enumerate(LABELS)]


def test_compare_trusts_the_marked_rows():
    table = pd.DataFrame({"text": TEXTS, "label": NOISY, "old": NOISY, "new": LABELS})
    cleaned = audit_labels(table, encoder=None, reviewed=REVIEWS).apply(table)
    assert compare_models(cleaned, ["old", "new"]).data.is_reviewed.nonzero()[0].tolist() == sorted(REVIEWS)


@settings(max_examples=10)
@given(st.dictionaries(st.integers(0, ROWS - 1), st.sampled_from(["good", "bad"]), max_size=8), st.randoms())
def test_any_reviews_survive_shuffling_and_another_run(reviews, generator):
    table = pd.DataFrame({"text": TEXTS, "label": NOISY})
    first = audit_labels(table, encoder=None, reviewed=reviews).apply(table)
    shuffled = first.loc[generator.sample(range(ROWS), ROWS)]
    second = audit_labels(shuffled, encoder=None).apply(shuffled).sort_index()
    assert second.loc[second["label_source"] == "reviewed", "label"].to_dict() == reviews
    assert second["original_label"].tolist() == NOISY


def test_audit_and_train_trust_the_marked_rows(files, tmp_path):
    cleaned = clean(files / "train.csv", tmp_path / "cleaned.csv", reviews={0: "01", 1: "1"})
    assert run("audit", cleaned, "--output-dir", tmp_path / "audit", "--encoder", "none") == 0
    flags = ["--model", files / "base", "--encoder", "none", "--epochs", 1]
    assert run("train", cleaned, "--output-dir", tmp_path / "model", *flags) == 0
    for name in ("audit/summary.json", "model/metrics.json"):
        assert json.loads((tmp_path / name).read_bytes())["reviewed_rows"] == 2
