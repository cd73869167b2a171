import pytest

from hf_lld.errors import InputError
from hf_lld.reproduce.runs import read_runs, run_missing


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
