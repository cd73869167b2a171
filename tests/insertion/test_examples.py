import runpy
from pathlib import Path

import pytest

from hf_lld.cli.main import main
from hf_lld.insertion.jobs.answering import load_model
from hf_lld.insertion.network.model_card import weights_digest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
pytestmark = pytest.mark.hub


def test_the_default_answers_straight_after_installation(hub_model):
    hub_model("HuggingFaceTB/SmolLM2-135M")
    marked, unmarked = runpy.run_path(str(EXAMPLES / "insert_sentence.py"))["answers"]
    assert (marked["slot"], unmarked["slot"]) == ("A", "B")
    assert marked["passage"] == unmarked["passage"]


def test_the_default_leaves_out_a_foreign_sentence_and_places_one_that_belongs(hub_model, tmp_path):
    hub_model("HuggingFaceTB/SmolLM2-135M")
    bees = Path(__file__).parent / "inputs/bees.md"
    output = tmp_path / "out.md"
    command = ["insert", "--document", str(bees), "--output", str(output), "--sentence"]
    assert main([*command, "The tax return is due in April."]) == 0
    assert output.read_bytes() == bees.read_bytes()
    assert main([*command, "Workers then pass it from mouth to mouth and spread it in wax cells."]) == 0
    assert "back to the hive. Workers then pass it" in output.read_text()


def test_the_default_can_be_fine_tuned(hub_model, tmp_path, monkeypatch):
    hub_model("HuggingFaceTB/SmolLM2-135M")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "fine_tune_insertion.py"))
    assert weights_digest(load_model("trainer_output")) != weights_digest(load_model("fast"))
