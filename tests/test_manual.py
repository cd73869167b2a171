"""The code in the README, docs/ and examples/ runs as it stands, on the real default models."""

import difflib
import json
import re
import runpy
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import hf_lld
from benchmarks.support.live import running_review
from hf_lld.cli.main import build_parser, main
from tests.cli.commands import read_csv, write_csv
from tests.small_corpora import write_small_corpora

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), *sorted((ROOT / "model_cards").glob("*.md"))]
BLOCK = re.compile(r"^```(python|bash|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# test_tutorials.py runs the tutorials, and checks their output.
RUNNABLE_PAGES = [
    page for page in PAGES if page.parent.name != "tutorials" and BLOCK.search(page.read_text(encoding="utf-8"))
]
PROSE = (
    "Rivers begin as rain on high ground. The water gathers in small streams. These streams join one another. "
    "At last the river reaches the sea.\n\nA seed falls on damp soil. It soon sends down a root. A green shoot then "
    "rises to the light. Within weeks the plant bears leaves.\n"
)


@pytest.fixture
def workplace(tmp_path, monkeypatch, hub_model):
    """The files that the manual names, cut to a few rows."""
    hub_model("intfloat/e5-small-v2")
    sample = tmp_path / "hf_lld/data/sample"
    sample.mkdir(parents=True)
    for split, names in {"train": ["reviews.csv", "data.csv"], "test": ["checked.csv", "new.csv"]}.items():
        rows = sorted(read_csv(ROOT / f"hf_lld/data/sample/{split}.csv"), key=lambda row: len(row["text"]))
        labels = sorted({row["label"] for row in rows})
        few = [row for label in labels for row in [row for row in rows if row["label"] == label][:3]]
        for path in (sample / f"{split}.csv", *(tmp_path / name for name in names)):
            write_csv(path, few[0], [row.values() for row in few])
    answers = [[row["text"], worker, row["label"]] for row in few for worker in ("ann", "bo")]
    write_csv(tmp_path / "answers.csv", ["text", "worker", "label"], answers)
    write_csv(
        tmp_path / "asked.csv", ["text", "label", "llm_label"], [[row["text"], *[row["label"]] * 2] for row in few]
    )
    predictions = [[row["text"], row["label"], labels[0], row["label"]] for row in few]
    write_csv(tmp_path / "predictions.csv", ["text", "label", "old", "new"], predictions)
    write_csv(tmp_path / "texts.csv", ["text"], [[row["text"]] for row in few])
    (tmp_path / "essays.txt").write_text(PROSE)
    (tmp_path / "questions.jsonl").write_text('{"context": "[A] It melts. [B]", "sentence": "Ice warms."}\n')
    (tmp_path / "dataset_scripts").symlink_to(ROOT / "dataset_scripts")
    monkeypatch.setenv("HF_LLD_DATA_DIR", str(write_small_corpora(tmp_path / "corpora")))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def commands(kind, block):
    """Each command's words. A quoted word may span lines, and in a console block other lines are output."""
    lines = iter(block.replace("\\\n", " ").splitlines())
    for line in lines:
        if kind == "bash" or line.startswith("$ "):
            while line.count('"') % 2:
                line += "\n" + next(lines)
            yield shlex.split(line.removeprefix("$ "), comments=True)


def review_briefly(arguments):
    """Do what the manual asks of its reader: decide some rows, have the table written, and press Ctrl-C."""
    with running_review(arguments) as command:
        first_class = command.findings()["classes"][0]
        command.review(2, lambda row: first_class)
        command.state("/cleaned", {})
        assert command.interrupt() == 0


def run_command(words):
    if words[:2] in (["hf-lld", "reproduce"], ["hf-lld", "label"]) or "accelerate" in words:
        # These need the real corpora, a server or GPUs. Tests of their own run them small.
        if start := next((n for n, word in enumerate(words, start=1) if word in ("hf-lld", "hf_lld")), None):
            build_parser().parse_args(words[start:])
        assert all((ROOT / word).is_file() for word in words if word.startswith("examples/"))
    elif words[:2] == ["hf-lld", "review"]:
        review_briefly(words[2:])
    elif words[0] == "hf-lld":
        assert main(words[1:]) == 0
    elif words[0] == "python":
        subprocess.run([sys.executable, *words[1:]], check=True)
    else:
        assert words[0] in ("pip", "make")


@pytest.mark.hub
@pytest.mark.parametrize("page", RUNNABLE_PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, workplace):
    names = {}
    for kind, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "python":
            exec(compile(block, str(page), "exec"), names)
        else:
            for words in filter(None, commands(kind, block)):
                run_command(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_api_page_lists_the_public_names():
    table = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8").split("\n\n")[2]
    listed = re.findall(r"`(\w+)`", "".join(line.split("|")[1] for line in table.splitlines()[2:]))
    assert {*listed, "__version__"} == set(hf_lld.__all__)
    assert all(getattr(hf_lld, name).__name__ == name for name in listed)


@pytest.mark.parametrize(
    "command",
    [
        *("review", "audit", "clean", "compare", "train", "predict"),
        *("insert", "misplaced", "make-questions", "train-insertion"),
    ],
)
def test_the_commands_page_names_every_flag(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    flags = re.compile(r"--[a-z][a-z-]+")
    usage, page = (
        capsys.readouterr().out.split("\n\n")[0],
        (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8"),
    )
    assert set() < set(flags.findall(usage)) <= set(flags.findall(page))


def test_before_and_after_differ_in_one_import():
    before, after = ((ROOT / f"examples/{name}.py").read_text().splitlines() for name in ("before", "after"))
    removed, added = (line for line in difflib.ndiff(before, after) if line[0] in "+-")
    assert removed == "- from transformers import Trainer"
    assert added.startswith("+ from hf_lld import ConsensusTrainer as Trainer")


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "printed"), [("after", "Test accuracy"), ("audit_and_review", "95% interval"), ("own_loop", "Epoch 3")]
)
def test_an_example_runs(name, printed, hub_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, hub_model("google/bert_uncased_L-2_H-128_A-2")])
    runpy.run_path(str(ROOT / f"examples/{name}.py"))
    assert printed in capsys.readouterr().out


@pytest.mark.hub
def test_the_notebook_runs(hub_model, monkeypatch):
    """Cell by cell, showing a last expression as Jupyter does. A small encoder stands in for the default."""
    encoder = hub_model("google/bert_uncased_L-2_H-128_A-2")
    monkeypatch.setattr(hf_lld, "audit_labels", partial(hf_lld.audit_labels, encoder=encoder), raising=False)
    names, shown = {}, ""
    for cell in json.loads((ROOT / "examples/audit.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"][:-1]), names)
            value = eval(cell["source"][-1], names)
            shown += getattr(value, "_repr_html_", value.__repr__)()
    assert "<svg" in shown and "'cleaned' minus that of 'given' is +" in shown
