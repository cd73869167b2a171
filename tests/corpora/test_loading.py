import runpy
from collections import Counter
from pathlib import Path

import pytest

from hf_lld.corpora.loading import load_dataset
from hf_lld.errors import InputError
from tests.small_corpora import abstracts_file, polarity_file, write_small_corpora


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LLD_DATA_DIR", str(tmp_path))
    return write_small_corpora(tmp_path)


def test_columns_noise_and_decoding(corpora):
    data = load_dataset("mr", noise_rate=1.0, seed=1, fold=3)
    assert data.num_rows == {"train": 81, "validation": 9, "test": 10}
    for name, split in data.items():
        assert split.column_names == ["text", "label", "clean_label"]
        for row in split:
            number = int(row["text"].split()[1])
            assert row["text"] == f"film {number} … café"
            assert (row["clean_label"], row["label"] == number % 2) == (number % 2, name == "test")


def test_folds_partition_the_rows_whatever_the_seed(corpora):
    folds = [load_dataset("cr", seed=fold, fold=fold) for fold in range(10)]
    assert len({text for data in folds for text in data["test"]["text"]}) == 100
    for data in folds:
        assert len({text for split in data.values() for text in split["text"]}) == sum(data.num_rows.values()) == 100
        assert sum(data["test"]["label"]) == 5


def test_treebank_trains_on_distinct_phrases_and_tests_on_sentences(corpora):
    def rows(split):
        return [(row["text"], row["label"]) for row in split]

    binary = load_dataset("SST-2")
    assert rows(binary["test"]) == [("It shines .", 1), ("It drags .", 0)]
    assert set(binary["train"]["text"]) == {"shines", "shines .", "It shines .", "drags", "drags .", "It drags ."}
    assert load_dataset("sst1")["train"].num_rows == 10
    assert rows(load_dataset("sst1", phrases=False)["train"]) == [("It shines .", 3), ("It runs", 2), ("It drags .", 0)]


def test_a_changed_file_gives_new_rows(corpora, caplog):
    assert load_dataset("subj")["test"][0]["text"].startswith("film")
    (corpora / "subj.all").write_bytes(polarity_file("book"))
    assert load_dataset("subj")["test"][0]["text"].startswith("book")
    assert "differs from the published file" in caplog.text


def test_toefl(corpora):
    context = "[A] Ice melts. [B] Rivers rise. [C] Fields flood. [D]"
    data = load_dataset("toefl")
    assert list(data) == ["test"]
    assert data["test"].to_list() == [{"context": context, "sentence": "It warms.", "answer": "A"}]


def test_arxiv_splits_by_abstract_with_balanced_answers(corpora):
    data = load_dataset("arxiv")
    assert list(data) == ["train", "validation", "test"]
    ids = [identifier for split in data.values() for identifier in set(split["abstract_id"])]
    assert sorted(map(int, ids)) == [row for row in range(120) if row % 3 != 2]
    for split in data.values():
        assert Counter(split["answer"]) == dict.fromkeys("ABCD", len(split) // 4)
    assert load_dataset("arxiv", seed=1)["train"][:] != data["train"][:]


def test_arxiv_options_and_a_changed_source(corpora):
    def count(**options):
        return sum(load_dataset("arxiv", source=corpora / "arxiv.jsonl", **options).num_rows.values())

    assert count(categories="all", questions_per_abstract=1, max_records=30) == 30
    assert count(categories=["math"]) == 160
    (corpora / "arxiv.jsonl").write_bytes(abstracts_file(3))
    assert count(categories=["math"]) == 4


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("imdb", {}, "Choose one of mr, cr"),
        ("mr", {"fold": 10}, "from 0 to 9"),
        ("mr", {"noise_rate": -0.1}, "between 0 and 1"),
        ("sst1", {"fold": 2}, "no option 'fold'"),
        ("toefl", {"noise_rate": 0.1}, "no class labels"),
        ("arxiv", {"categories": ["nothing"]}, "no usable rows"),
        ("arxiv", {"source": "missing.jsonl"}, "no file"),
    ],
)
def test_bad_options(corpora, name, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(name, **options)


@pytest.mark.parametrize(
    ("name", "file"), [("mr", "rt-polarity.all"), ("sst2", "sst/dev.txt"), ("arxiv", "arxiv.jsonl")]
)
def test_a_damaged_or_missing_file_is_named(corpora, name, file):
    with (corpora / file).open("a") as damaged:
        damaged.write("(2 cut\n")
    with pytest.raises(InputError, match=r"[Ll]ine \d+"):
        load_dataset(name)
    (corpora / file).unlink()
    with pytest.raises(InputError, match=f"Save .* as {corpora}"):
        load_dataset(name)


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("mr", {}, 10_662),
        ("cr", {}, 3_775),
        ("subj", {}, 10_000),
        ("sst1", {}, 159_274 + 1_101 + 2_210),
        ("sst2", {"phrases": False}, 6_920 + 872 + 1_821),
        ("toefl", {}, 156),
    ],
)
def test_real_row_counts(shared_data, monkeypatch, caplog, name, options, rows):
    monkeypatch.setenv("HF_LLD_DATA_DIR", str(shared_data / "corpora"))
    assert sum(load_dataset(name, **options).num_rows.values()) == rows
    assert "differs from the published file" not in caplog.text


def test_the_example_finds_flipped_labels(shared_data, monkeypatch):
    monkeypatch.setenv("HF_LLD_DATA_DIR", str(shared_data / "corpora"))
    found = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "noisy_corpus.py"))["found"]
    assert found["average_precision"] > 2 * found["error_rate"]
