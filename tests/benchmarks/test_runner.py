import os
import sys
import types

import pytest

from benchmarks.__main__ import main
from benchmarks.support import runner
from benchmarks.support.docs import PAGES, with_tables
from benchmarks.support.runner import Benchmark, grid
from benchmarks.support.tables import mean, single, spread, table
from hf_lld.reproduce.runs import read_runs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_of_a_page_are_what_the_records_give(page):
    text = page.read_text(encoding="utf-8")
    assert with_tables(text) == text, "Run: python -m benchmarks --tables"


@pytest.mark.parametrize("name", runner.descriptions())
def test_every_table_that_a_run_prints_can_be_made(name):
    benchmark = Benchmark(name)
    assert all(map(benchmark.table, benchmark.table_names()))


@pytest.fixture
def squares(tmp_path, monkeypatch):
    """A function that runs a small benchmark with some flags, and returns the plans that it ran."""
    module, called = types.ModuleType("benchmarks.squares"), []
    module.PLANS = grid(sign=["+", "-"], number=[1, 2, 3])
    module.run = lambda sign, number: called.append(f"{sign}{number}") or {"square": number**2}
    (tmp_path / "squares.py").write_text('"""Squares."""')
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(runner, "FOLDER", tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))

    def run(*flags, status=0):
        called.clear()
        assert main(["squares", "--results", str(tmp_path), *flags]) == status
        return called

    return run


def test_subsets_and_shards_add_up_to_each_run_once(squares, tmp_path):
    assert squares("--only", "sign=-", "number=1,3") == ["-1", "-3"]
    assert squares("--shard", "2/2") == ["+2"]
    assert squares() == ["+1", "+3", "-2"]
    assert squares("--again", "--only", "number=2") == ["+2", "-2"]
    assert len(read_runs(tmp_path / "squares.jsonl")) == 6
    runs = Benchmark("squares", tmp_path).runs()
    assert [run["square"] for run in runs] == [1, 4, 9, 1, 4, 9]
    assert "thread" in runs[0]["hardware"]


def test_a_misspelt_subset_is_refused(squares, capsys):
    assert squares("--only", "number=1,7", status=1) == []
    assert "number=7. The values are '1', '2', '3'" in capsys.readouterr().err


def test_the_later_of_two_equal_runs_counts_and_runs_of_no_plan_do_not(squares, tmp_path):
    lines = [
        f'{{"sign": "+", "number": {number}, "square": {square}}}\n' for number, square in [(1, 0), (1, 1), (5, 25)]
    ]
    (tmp_path / "squares.jsonl").write_text("".join(lines))
    assert Benchmark("squares", tmp_path).runs() == [{"sign": "+", "number": 1, "square": 1}]


def test_a_plan_that_names_the_hardware_runs_once_on_each_machine(squares, tmp_path):
    sys.modules["benchmarks.squares"].PLANS = grid(sign=["+"], number=[2], hardware=[runner.hardware()])
    (tmp_path / "squares.jsonl").write_text('{"sign": "+", "number": 2, "square": 5, "hardware": "An abacus"}\n')
    assert squares() == ["+2"]
    assert squares() == []
    assert squares("--again") == ["+2"]
    found = {run["hardware"]: run["square"] for run in Benchmark("squares", tmp_path).runs()}
    assert found == {"An abacus": 5, runner.hardware(): 4}


def test_a_table_has_a_row_for_each_label():
    runs = [{"data": "a", "seed": 1, "x": 1}, {"data": "a", "seed": 2, "x": 3}, {"data": "b", "seed": 1, "x": 5}]
    cells = {"All": spread("x"), "Scaled": mean("x", ".0f", 10), "Second": single("{x} s", seed=2)}
    assert table(runs, {"Data": "`{data}`"}, cells).splitlines() == [
        "| Data | All | Scaled | Second |",
        "|---|---|---|---|",
        "| `a` | 2.0 ± 1.4 | 20 | 3 s |",
        "| `b` | 5.0 | 50 |  |",
    ]


def test_a_result_that_the_record_would_overwrite_is_refused(squares, capsys):
    sys.modules["benchmarks.squares"].run = lambda **_: {"hf_lld": 7.2}
    squares(status=1)
    assert "Rename that result in {'hf_lld': 7.2}" in capsys.readouterr().err
