import json

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from scipy.optimize import approx_fprime

from hf_lld import audit_labels
from hf_lld.audit.models.likelihood import Likelihood
from hf_lld.errors import InputError
from hf_lld.labels.kinds import iob
from tests.cli.commands import read_csv, run, write_csv
from tests.list_mistakes import (
    MISSING,
    NOISY_ENTITIES,
    NOISY_TAGS,
    ROWS,
    SENTENCES,
    STRAY,
    TAGS,
    TEXTS,
    TRUE_ENTITIES,
    TRUE_TAGS,
    UNTAGGED,
)

CASES = {
    "tags": (TEXTS, NOISY_TAGS, TRUE_TAGS, sorted(MISSING + STRAY)),
    "words": (SENTENCES, NOISY_ENTITIES, TRUE_ENTITIES, UNTAGGED),
}
for_both = pytest.mark.parametrize(("texts", "noisy", "true", "wrong"), CASES.values(), ids=CASES)


def in_order(labels, like):
    """Tags have no order, and the tags of words do."""
    return [sorted(label) for label in labels] if like is TRUE_TAGS else list(labels)


@for_both
def test_plain_mistakes_are_mended(texts, noisy, true, wrong):
    audit = audit_labels(texts, noisy, encoder=None)
    assert audit.flagged.nonzero()[0].tolist() == wrong == sorted(audit.issues()["row"][: len(wrong)])
    assert in_order(audit.suggested_labels, true) == true
    assert ((audit.scores > 0.5) == audit.flagged).all()
    assert audit.summary["estimated_noise_rate"] == pytest.approx(len(wrong) / ROWS, abs=0.02)


@for_both
def test_clean_labels_stay(texts, noisy, true, wrong):
    audit = audit_labels(texts, true, encoder=None)
    assert audit.suggested_labels == true
    assert audit.probabilities[np.arange(len(audit.given)), audit.given].min() > 0.9


@pytest.fixture
def wikigold(shared_data):
    return pd.read_json(shared_data / "tokens/wikigold/train.jsonl", lines=True)


@pytest.mark.parametrize(("start", "count"), [(240, 3), (460, 10), (690, 50), (230, 100)])
def test_small_clean_parts_of_wikigold_stay_nearly_as_they_are(wikigold, start, count):
    rows = wikigold[start : start + count]
    assert audit_labels(rows["tokens"], rows["gold"], encoder=None).flagged.sum() <= 0.04 * count


@pytest.mark.parametrize("start", [0, 920])
def test_without_an_encoder_a_rules_tags_still_get_better(wikigold, start):
    rows = wikigold[start : start + 200]
    suggested = audit_labels(rows["tokens"], rows["labels"], encoder=None, errors="guess").suggested_labels
    before, after = (
        np.sum(np.hstack(list(tags)) != np.hstack(list(rows["gold"]))) for tags in (rows["labels"], suggested)
    )
    assert after < before


def test_a_small_set_is_mended_where_its_words_recur():
    assert audit_labels(SENTENCES[:100], NOISY_ENTITIES[:100], encoder=None).suggested_labels == TRUE_ENTITIES[:100]


def test_missing_and_wrong_tags_are_told_apart():
    audit = audit_labels(TEXTS, NOISY_TAGS, encoder=None)
    issues = pd.DataFrame(audit.issues()).set_index("row").sort_index()
    assert issues.missing_tags.tolist() == [tags[:1] * (row in MISSING) for row, tags in enumerate(TRUE_TAGS)]
    assert issues.wrong_tags.tolist() == [["sweet"] * (row in STRAY) for row in range(ROWS)]
    assert (audit.summary["missing_tags"], audit.summary["wrong_tags"]) == (len(MISSING), len(STRAY))


def test_what_the_texts_cannot_show_is_not_erased():
    labels = [tags + ["rare"] * (row % 50 == 1) for row, tags in enumerate(NOISY_TAGS)]
    audit = audit_labels(TEXTS, labels, encoder=None)
    assert ["rare" in tags for tags in audit.suggested_labels] == ["rare" in tags for tags in labels]
    assert "leaves them as they are: 'rare'" in str(audit)

    labels = [[*tags[:-1], "B-ODD"] if row % 100 == 1 else tags for row, tags in enumerate(NOISY_ENTITIES)]
    assert [tags[-1] for tags in audit_labels(SENTENCES, labels, encoder=None).suggested_labels].count("B-ODD") == 4


@for_both
def test_copies_do_not_vouch_for_each_other(texts, noisy, true, wrong):
    audit = audit_labels(
        texts + texts[wrong[1] : wrong[1] + 1] * 50, noisy + noisy[wrong[1] : wrong[1] + 1] * 50, encoder=None
    )
    assert audit.flagged[ROWS:].all()


@for_both
def test_a_row_without_a_label_gets_a_suggestion_and_no_flag(texts, noisy, true, wrong):
    audit = audit_labels(texts, [None, None, *noisy[2:]], encoder=None)
    assert in_order(audit.suggested_labels[:2], true) == true[:2]
    assert (audit.flagged[:2].any(), audit.summary["unlabelled_rows"]) == (False, 2)


@for_both
def test_reviews_by_hand_change_only_their_rows(texts, noisy, true, wrong):
    before = audit_labels(texts, noisy, encoder=None)
    after = audit_labels(texts, noisy, encoder=None, reviewed={row: true[row] for row in wrong[:15]})
    others = np.setdiff1d(np.arange(ROWS), wrong[:15])
    assert after.scores[others].tolist() == before.scores[others].tolist()
    assert after.scores[wrong[:15]].tolist() == [1] * 15


@for_both
def test_the_filled_queue_measures_the_rate(texts, noisy, true, wrong, tmp_path):
    audit_labels(texts, noisy, encoder=None).save(tmp_path / "audit")
    queue = read_csv(tmp_path / "audit" / "queue.csv")
    for line in queue[:80]:
        line["reviewed_label"] = json.dumps(true[int(line["row"])])
    write_csv(tmp_path / "filled.csv", list(queue[0]), [line.values() for line in queue])
    audit = audit_labels(texts[::-1], noisy[::-1], encoder=None, reviewed=tmp_path / "filled.csv")
    low, high = audit.summary["noise_rate_interval"]
    assert (audit.summary["reviewed_rows"], low <= len(wrong) / ROWS <= high) == (80, True)
    assert in_order(audit.suggested_labels, true) == true[::-1]


@for_both
def test_an_edited_list_of_issues_gives_its_edits(texts, noisy, true, wrong, tmp_path):
    audit_labels(texts, noisy, encoder=None).save(tmp_path / "audit")
    issues = read_csv(tmp_path / "audit" / "issues.csv")
    issues[0]["label"] = issues[0]["suggested_label"]
    write_csv(tmp_path / "edited.csv", list(issues[0]), [line.values() for line in issues])
    audit = audit_labels(texts, noisy, encoder=None, reviewed=tmp_path / "edited.csv")
    assert audit.data.is_reviewed.nonzero()[0].tolist() == [int(issues[0]["row"])]


@for_both
def test_the_gradients_are_those_of_the_likelihood(texts, noisy, true, wrong, monkeypatch):
    queue, seen, best_fit = audit_labels(texts, noisy, encoder=None).review_queue.item[:40], {}, Likelihood.best_fit
    monkeypatch.setattr(
        Likelihood,
        "best_fit",
        lambda self, start, *rest, **more: (
            seen.setdefault(id(self), (self, start)) and best_fit(self, start, *rest, **more)
        ),
    )
    audit_labels(texts, noisy, encoder=None, reviewed={row: true[row] for row in queue})
    for likelihood, start in seen.values():
        count = len(start.weights)
        point = np.append(np.random.default_rng(0).normal(0, 0.1, count), np.full(len(start.rates), 0.2))

        def value(point, likelihood=likelihood, count=count):
            return likelihood.cost(point[:count], point[count:], 0.5)[0]

        numeric = (approx_fprime(point, value, 2e-3) + approx_fprime(point, value, -2e-3)) / 2
        assert np.append(*likelihood.cost(point[:count], point[count:], 0.5)[1:]) == pytest.approx(
            numeric, rel=0.02, abs=0.5
        )


def test_a_user_brings_probabilities():
    sure = np.array([[0.95 if tag in tags else 0.02 for tag in TAGS] for tags in TRUE_TAGS])
    audit = audit_labels(labels=NOISY_TAGS, pred_probs=pd.DataFrame(sure[:, ::-1], columns=TAGS[::-1]))
    assert list(map(sorted, audit.suggested_labels)) == TRUE_TAGS

    classes, blank = (
        ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"],
        [[f"r{row}"] * len(words) for row, words in enumerate(SENTENCES)],
    )
    sure = [0.01 + 0.95 * np.eye(5)[list(map(classes.index, tags))] for tags in TRUE_ENTITIES]
    audit = audit_labels(blank, NOISY_ENTITIES, encoder=None, pred_probs=sure, classes=classes)
    assert audit.suggested_labels == TRUE_ENTITIES
    with pytest.raises(InputError, match="Row 0 has"):
        audit_labels(blank, NOISY_ENTITIES, encoder=None, pred_probs=[sure[0][1:], *sure[1:]])


def test_a_rule_that_matches_capitals_is_seen_through():
    sentences = [[f"W{20 + row % 8}", *words] for row, words in enumerate(SENTENCES)]
    true = [["O", *tags] for tags in TRUE_ENTITIES]
    by_rule = [["B-LOC", *tags[1:]] if row % 8 < 5 else tags for row, tags in enumerate(true)]
    audit = audit_labels(sentences, by_rule, encoder=None)
    assert (audit.summary["finding"], audit.summary["pattern"]["status"]) == ("rules", "unchecked")
    assert audit.suggested_labels == by_rule
    assert audit.with_reviews({row: true[row] for row in audit.review_queue.item[:10]}).suggested_labels == true
    assert audit.with_reviews({row: by_rule[row] for row in audit.review_queue.item[:10]}).suggested_labels == by_rule
    assert audit_labels(sentences, by_rule, encoder=None, errors="guess").suggested_labels == true
    assert audit_labels(sentences, by_rule, encoder=None, errors="random").summary["finding"] != "rules"


def test_suggestions_for_random_tags_are_valid():
    generator = np.random.default_rng(0)
    labels = [generator.choice(["O", "B-X", "I-X", "I-Y"], len(words)).tolist() for words in SENTENCES[:60]]
    audit = audit_labels([*SENTENCES[:60], []], [*labels, []], embeddings=generator.random((sum(map(len, labels)), 4)))
    for tags in (audit.suggested, audit.alternatives):
        assert (iob.as_iob2(tags, audit.data.task.is_first) == tags).all()
    assert audit.data.task.any_item(audit.alternatives != audit.given)[:60].all()


def test_apply_keeps_the_types_of_lists():
    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=names)))
    dataset = Dataset.from_dict({"tokens": SENTENCES, "ner_tags": NOISY_ENTITIES}, features)
    from_lists = audit_labels(dataset["tokens"], dataset["ner_tags"], classes=names, encoder=None)
    for audit in (audit_labels(dataset, encoder=None), from_lists):
        mended = audit.apply(dataset)
        assert (mended.features["ner_tags"], mended["original_label"][:]) == (
            features["ner_tags"],
            dataset["ner_tags"][:],
        )
        assert mended["ner_tags"][:] == [list(map(names.index, tags)) for tags in TRUE_ENTITIES]

    noisy, true = ([[float(tag in tags) for tag in TAGS] for tags in labels] for labels in (NOISY_TAGS, TRUE_TAGS))
    frame = pd.DataFrame({"text": TEXTS, "labels": noisy})
    assert audit_labels(TEXTS, np.array(noisy), encoder=None).apply(frame).labels.tolist() == true
    frame = pd.DataFrame(noisy, columns=TAGS).astype(bool).assign(text=TEXTS)
    mended = audit_labels(frame, label_column=TAGS, encoder=None).apply(frame)
    assert (mended[TAGS].to_numpy().tolist(), mended.hot.dtype) == (true, bool)


def test_clean_writes_tags_as_they_were_joined(tmp_path):
    write_csv(tmp_path / "in.csv", ["text", "label"], zip(TEXTS, map("; ".join, NOISY_TAGS), strict=True))
    flags = ["--encoder", "none", "--label-separator", ";"]
    assert run("clean", tmp_path / "in.csv", "--output", tmp_path / "out.csv", *flags) == 0
    cleaned = read_csv(tmp_path / "out.csv")
    assert [sorted(filter(None, line["label"].split("; "))) for line in cleaned] == TRUE_TAGS
    assert [line["original_label"] for line in cleaned] == list(map("; ".join, NOISY_TAGS))


def test_clean_changes_only_the_wrong_tags_of_a_conll_file(tmp_path):
    def conll(labels):
        rows = (zip(*row, strict=True) for row in zip(SENTENCES, labels, strict=True))
        body = "".join("".join(f"{word} NN {tag}\n" for word, tag in row) + "\n" for row in rows)
        return "-DOCSTART- -X- O\n\n" + body.replace("B-", "I-")

    (tmp_path / "in.conll").write_text(conll(NOISY_ENTITIES))
    assert run("clean", tmp_path / "in.conll", "--output", tmp_path / "out.conll", "--encoder", "none") == 0
    assert (tmp_path / "out.conll").read_text() == conll(TRUE_ENTITIES)
