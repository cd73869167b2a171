"""The review loop as a user runs it: by the very commands that the page shows."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hf_lld.audit.output.next_steps import next_steps
from hf_lld.audit.review.queue import FIRST_DISPUTES
from tests.audit.page.browsing import CLASSES, download, press
from tests.cli.commands import read_csv, run, write_csv
from tests.tiny import flipped, tiny_bert, tiny_tokenizer, topic_texts

ROWS_A_ROUND = 12


def run_as_shown(page, selector):
    """Run a command of the page, and return what it wrote."""
    words = shlex.split(page.text_content(selector))
    assert run(*words[1 if words[0] == "hf-lld" else 3 :]) == 0
    return Path(words[-1])


def test_three_rounds_of_review_by_the_commands_that_the_page_shows(context, tmp_path, monkeypatch):
    project, downloads = tmp_path / "Zoë's project", tmp_path / "Downloads"
    (project / "data").mkdir(parents=True)
    downloads.mkdir()
    texts, truth = topic_texts(240, classes=3)
    rows = zip(texts, [CLASSES[label] for label in flipped(truth, 0.25)], strict=True)
    write_csv(project / "data" / "my tickets.csv", ["words", "kind"], rows)
    tiny_bert().save_pretrained(project / "base")
    tiny_tokenizer().save_pretrained(project / "base")
    monkeypatch.chdir(project)
    flags = ["--label-column", "kind", "--encoder", "none", "--model", "base", "--epochs", 1]
    assert run("train", "data/my tickets.csv", *flags, "--output-dir", "first") == 0

    page, folder, seen = context.new_page(), project / "first", []
    # The file may be moved beside the data, or stay where the browser put it.
    for place in (project / "data", downloads, downloads):
        page.goto((folder / "report.html").as_uri())
        expect(page.locator("#newer-decisions")).to_be_hidden()
        for _ in range(ROWS_A_ROUND):
            seen.append(int(re.search(r"\d+", page.text_content("#card-row"))[0]))
            press(page, str(truth[seen[-1]] + 1))
        file = download(page, place)
        monkeypatch.chdir(place)
        if folder.name == "first":
            metrics = json.loads((run_as_shown(page, "#train-command") / "metrics.json").read_text())
            assert (metrics["reviewed_rows"], metrics["settings"]["epochs"]) == (ROWS_A_ROUND, 1)
            run_as_shown(page, "#audit-command")
            file = download(page, place)
        folder = run_as_shown(page, "#audit-command")

        assert folder.parent == project
        assert json.loads((folder / "summary.json").read_text())["reviewed_rows"] == len(set(seen)) == len(seen)
        positions = {int(line["row"]): line["queue_position"] for line in read_csv(file)}
        opening = seen[:FIRST_DISPUTES]
        assert [int(positions[row]) for row in opening] == list(range(1, len(opening) + 1))
        assert page.text_content("#progress-text").startswith(f"{len(seen)} of")
    assert page.locator("#next-steps pre").first.get_attribute("id") == "clean-command"
    cleaned = read_csv(run_as_shown(page, "#clean-command"))
    assert [cleaned[row]["kind"] for row in seen] == [CLASSES[label] for label in truth[seen]]
    suggested = {int(line["row"]): line["suggested_label"] for line in read_csv(folder / "issues.csv")}
    assert [suggested[row] for row in seen] == [CLASSES[label] for label in truth[seen]]


@pytest.mark.parametrize(("on_path", "program"), [(True, ["hf-lld"]), (False, [sys.executable, "-m", "hf_lld"])])
def test_the_commands_name_a_program_that_exists_and_leave_hub_ids_alone(tmp_path, monkeypatch, on_path, program):
    monkeypatch.setattr("shutil.which", lambda name: on_path)
    steps = next_steps("owner/reviews", [], "owner/encoder", tmp_path / "audit")
    assert shlex.split(steps["audit"]) == [
        *(*program, "audit", "owner/reviews", "--reviewed", steps["file"], "--encoder", "owner/encoder"),
        *("--output-dir", str(tmp_path / f"audit-{steps['stamp']}")),
    ]
