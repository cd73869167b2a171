import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from hf_lld import add_label_noise
from hf_lld.errors import InputError
from hf_lld.reproduce.noisy_labels import run_method, trial_from
from hf_lld.reproduce.runs import read_runs, run_missing
from tests.tiny import topic_texts


def test_only_missing_and_cut_off_runs_are_run(tmp_path):
    path, called = tmp_path / "runs.jsonl", []
    path.write_text('{"seed": 0, "accuracy": 1}\n{"seed": 1, "accur')

    def run(seed):
        called.append(seed)
        return {"accuracy": seed + 1}

    run_missing(path, [{"seed": seed} for seed in range(3)], run)
    assert called == [1, 2]
    assert [run["accuracy"] for run in read_runs(path)] == [1, 2, 3]


def test_runs_from_a_later_release_are_refused(tmp_path):
    (tmp_path / "runs.jsonl").write_text('{"format_version": 2}\n')
    with pytest.raises(InputError, match="Upgrade"):
        read_runs(tmp_path / "runs.jsonl")


def test_a_run_is_scored_on_clean_test_labels():
    corpus = DatasetDict()
    for seed, (split, rows) in enumerate({"train": 300, "validation": 40, "test": 100}.items()):
        texts, labels = topic_texts(rows, seed=seed)
        corpus[split] = Dataset.from_dict({"text": texts, "label": labels}).cast_column("label", ClassLabel(2))
    trial = trial_from(add_label_noise(corpus, 0.25))
    result = run_method(trial, "consensus", {"encoder": None}, model="textcnn", epochs=4)
    assert result["steps"] == 24
    assert min(result[rule] for rule in ("accuracy", "last_accuracy", "audit_stopped_accuracy")) > 85
