import datasets
import numpy as np
import pandas as pd
import pytest

from hf_lld import InputError, audit_labels
from tests import list_mistakes
from tests.labels.exports import INPUTS
from tests.plain_mistakes import IS_GOOD, ROWS, SAID_GOOD, TEXTS, WRONG

NAMES = ["bad", "good", "odd"]
TYPES = {
    "words": lambda good: pd.array(np.where(good, "good", "bad"), "string"),
    "codes": lambda good: np.where(good, "01", "1").astype(object),
    "small numbers": lambda good: good.astype(np.int8) + 3,
    "floats": lambda good: good.astype(np.float32),
    "nullable": lambda good: pd.array(good.astype(int), "Int64"),
    "booleans": lambda good: good,
    "categories": lambda good: pd.Categorical.from_codes(good.astype(int), NAMES, ordered=True),
    "lists": lambda good: [[NAMES[int(value)]] for value in good],
}


def frame(labels):
    columns = {"label": labels, 7: np.arange(ROWS, dtype=np.uint8), "text": TEXTS, "vector": list(np.ones((ROWS, 32)))}
    return pd.DataFrame(columns, index=pd.Index(list("ab" * (ROWS // 2)), name="key"))


def dataset(good):
    rows = datasets.Dataset.from_dict(
        {"id": range(ROWS), "label": good.astype(int), "text": TEXTS, "v": np.ones((ROWS, 32))}
    )
    return rows.cast_column("label", datasets.ClassLabel(names=NAMES))


@pytest.mark.parametrize("kind", TYPES)
def test_a_frame_comes_back_with_its_types_and_index(kind):
    noisy = frame(TYPES[kind](SAID_GOOD))
    audit = audit_labels(noisy, encoder=None)
    expected = frame(TYPES[kind](IS_GOOD)).assign(original_label=noisy["label"], score=audit.scores.astype(float))
    expected["label_source"] = np.where(IS_GOOD == SAID_GOOD, "given", "corrected")
    pd.testing.assert_frame_equal(audit.apply(noisy), expected)
    pd.testing.assert_frame_equal(audit.apply(noisy, drop=True), expected[IS_GOOD == SAID_GOOD])
    pd.testing.assert_frame_equal(noisy, frame(TYPES[kind](SAID_GOOD)))


@pytest.mark.parametrize("by_columns", [False, True])
def test_a_dataset_comes_back_with_its_features(by_columns):
    noisy = dataset(SAID_GOOD).shuffle(seed=0)
    audit = audit_labels(*((noisy["text"], noisy["label"]) if by_columns else (noisy, "label")), encoder=None)
    cleaned = audit.apply(noisy.with_format("numpy"))
    assert audit.classes == (["0", "1"] if by_columns else ["bad", "good"])
    assert cleaned.column_names == [*noisy.column_names, "original_label", "score", "label_source"]
    assert cleaned.features == {
        **noisy.features,
        "original_label": noisy.features["label"],
        "score": datasets.Value("float64"),
        "label_source": datasets.Value("string"),
    }
    rows = cleaned[:]
    assert rows["id"].tolist() == noisy["id"][:]
    assert (rows["label"] == IS_GOOD[rows["id"]]).all() and (rows["original_label"] == SAID_GOOD[rows["id"]]).all()
    assert audit.apply(noisy, drop=True)["id"][:] == [row for row in noisy["id"] if row not in WRONG]


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        set,
        lambda tags: np.array(tags, object),
        lambda tags: str(tuple(tags)),
        lambda tags: str(np.array(tags)),
        lambda tags: str([tag in tags for tag in list_mistakes.TAGS]),
        lambda tags: f"{{{str(tags)[1:-1]}}}" if tags else "set()",
    ],
)
def test_tags_come_back_in_their_own_form(form):
    def written(cell):
        return type(cell), sorted(cell) if isinstance(cell, set) else str(cell)

    table = pd.DataFrame({"text": list_mistakes.TEXTS, "label": map(form, list_mistakes.NOISY_TAGS)})
    # A missing tag is put last, and the one that is missing is the first.
    right = [
        [tag for tag in noisy if tag in true] + [tag for tag in true if tag not in noisy]
        for noisy, true in zip(list_mistakes.NOISY_TAGS, list_mistakes.TRUE_TAGS, strict=True)
    ]
    after = audit_labels(table, encoder=None).apply(table)
    assert list(map(written, after["label"])) == [written(form(tags)) for tags in right]


def test_another_column_may_hold_what_json_cannot():
    table = pd.DataFrame({"text": TEXTS, "label": SAID_GOOD, "spans": [{(0, 4): "x", 1: "y"}] * ROWS})
    assert audit_labels(table, encoder=None).apply(table)["spans"].equals(table["spans"])


def test_columns_are_named_or_found():
    rows = pd.DataFrame({"key": range(ROWS), "a": TEXTS, "b": TEXTS[::-1], "y": SAID_GOOD, "copy": SAID_GOOD})
    audit = audit_labels(rows, text_column=["a", "b"], label_column="y", id_column="key", encoder=None)
    assert audit.texts[0] == f"{TEXTS[0]}\n{TEXTS[-1]}"
    assert list(issues := audit.issues())[-4:] == ["key", "a", "b", "copy"] and issues["key"] == issues["row"]
    for audit in (audit_labels(rows[["a"]], SAID_GOOD, encoder=None), audit_labels(TEXTS, SAID_GOOD, encoder=None)):
        cleaned = audit.apply(rows)
        assert (cleaned["y"] == IS_GOOD).all() and (cleaned["copy"] == SAID_GOOD).all()


def test_columns_that_are_named_by_numbers():
    rows = pd.DataFrame({0: TEXTS, 1: SAID_GOOD})
    assert (audit_labels(rows, 1, text_column=rows.columns[:1], encoder=None).apply(rows)[1] == IS_GOOD).all()


def test_a_frame_of_numbers_is_still_embeddings():
    audit = audit_labels(
        pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 3)) + 5 * IS_GOOD[:, None]), SAID_GOOD
    )
    assert audit.texts is None and len(audit) == ROWS


def test_a_nested_export_in_a_dataset():
    tasks = datasets.Dataset.from_pandas(pd.read_json(INPUTS / "label_studio.json")[["data", "annotations"]])
    cleaned = audit_labels(tasks, encoder=None, reviewed={0: "bad"}).apply(tasks)
    assert cleaned.features["annotations"] == tasks.features["annotations"]
    assert (cleaned[0]["annotations"][0]["result"][0]["value"], cleaned[0]["original_label"]) == (
        {"choices": ["bad"]},
        "good",
    )


def test_a_class_that_a_reviewer_adds():
    for rows in (
        dataset(SAID_GOOD),
        *(frame(TYPES[kind](SAID_GOOD)) for kind in ("categories", "booleans", "small numbers")),
    ):
        reviewed = {0: "mixed", 2: audit_labels(rows, encoder=None).labels[2]}
        cleaned = audit_labels(rows, encoder=None, reviewed=reviewed).apply(rows)
        if isinstance(rows, datasets.Dataset):
            assert (cleaned.features["label"].names, cleaned[0]["label"]) == ([*NAMES, "mixed"], 3)
        else:
            assert cleaned["label"].iloc[0] == "mixed" and cleaned["label"].iloc[2] == rows["label"].iloc[2]


def test_a_label_that_cannot_be_a_category_turns_its_column_into_objects(caplog):
    cells = [None, *(f'{{"name": "{NAMES[int(good)]}"}}' for good in SAID_GOOD[1:])]
    rows = pd.DataFrame({"text": TEXTS, "label": pd.Categorical(cells)})
    cleaned = audit_labels(rows, "label.name", encoder=None, reviewed={0: "good"}).apply(rows)
    assert cleaned["label"].dtype == object and cleaned["label"][0] == {"name": "good"}
    assert "does not fit the type of the label column, category" in caplog.text


def test_reviewed_tags_become_a_category_in_a_column_of_tuples():
    tags = [(NAMES[int(good)], "odd") if row % 3 else (NAMES[int(good)],) for row, good in enumerate(IS_GOOD)]
    rows = pd.DataFrame({"text": TEXTS, "label": pd.Series(tags, dtype="category")})
    cleaned = audit_labels(rows, encoder=None, reviewed={0: ["bad", "good"]}).apply(rows)
    assert cleaned["label"].dtype == "category" and sorted(cleaned["label"][0]) == ["bad", "good"]


def test_the_page_of_a_frame_names_no_file(tmp_path):
    audit_labels(frame(SAID_GOOD), encoder=None).save(tmp_path)
    assert '"source": null' in (tmp_path / "summary.json").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "200 rows and the DataFrame has 199"),
        (lambda rows: rows.iloc[[1, 0, *range(2, ROWS)]], "another order"),
        (lambda rows: rows.assign(label=IS_GOOD), "No column .* holds the labels"),
        (lambda rows: rows.to_dict(), "takes a Dataset or a DataFrame"),
    ],
)
def test_another_table_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        audit_labels(frame(SAID_GOOD), encoder=None).apply(change(frame(SAID_GOOD)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: (dataset(SAID_GOOD).to_iterable_dataset(),), "not streamed"),
        (lambda: (frame(SAID_GOOD), "tag"), "no column 'tag'"),
        (lambda: (frame(SAID_GOOD)[:0],), "no rows"),
        (lambda: (TEXTS, "label"), "a Dataset or DataFrame"),
    ],
)
def test_what_is_no_table_of_labels(arguments, message):
    with pytest.raises(InputError, match=message):
        audit_labels(*arguments(), encoder=None)


@pytest.mark.parametrize("as_table", [False, True])
def test_half_an_emoji_is_audited_and_stays_in_the_table(tmp_path, as_table):
    texts = [f"{text} \ud83d" for text in TEXTS]
    table = pd.DataFrame({"text": texts, "note": texts, "label": SAID_GOOD.tolist()}, dtype=object)
    audit = audit_labels(*((table, "label") if as_table else (texts, SAID_GOOD)), encoder=None)
    audit.save(tmp_path)
    assert f"{TEXTS[0]} \ufffd" in (tmp_path / "issues.csv").read_text("utf-8")
    cleaned = audit.apply(table)
    assert (cleaned["text"].tolist(), cleaned["label"].tolist()) == (texts, IS_GOOD.tolist())
