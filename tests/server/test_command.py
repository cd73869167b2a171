"""From the command, through a real browser, to the cleaned table."""

import json

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.review_kills import kills_in_review
from benchmarks.support.live import running_review
from tests.audit.page.browsing import press
from tests.audit.page.test_spans import INPUTS
from tests.cli.commands import read_csv, run, write_csv
from tests.crowds import long_frame
from tests.list_mistakes import NOISY_TAGS
from tests.list_mistakes import TEXTS as TAGGED_TEXTS
from tests.plain_mistakes import LABELS, NOISY, TEXTS
from tests.server.reviewing import decide, shown_row, wait_for_refit, write_cleaned

KEY_OF_CLASS = {"bad": "1", "good": "2"}


def review_of(data, folder, *flags, **options):
    return running_review([data, "--output-dir", folder, "--encoder", "none", *flags], **options)


def label_rightly(page, count):
    return [decide(page, KEY_OF_CLASS[LABELS[shown_row(page)]]) for _ in range(count)]


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_classes(data, folder, visit, tmp_path, monkeypatch, capfd):
    opener = tmp_path / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" >"{tmp_path}/opened"\n')
    opener.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(opener))
    with review_of(data, folder, opens_browser=True) as command:
        page = visit(command)
        rows = label_rightly(page, 12)
        write_cleaned(page)
        expect(page.locator("#finish-command")).to_contain_text(f"train {data}")
        assert run("review", data, "--output-dir", folder) == 1
        assert "Another `hf-lld review` is using" in capfd.readouterr().err
        assert command.interrupt() == 0
    assert (tmp_path / "opened").read_text().strip() == command.address
    assert "has 12 reviews" in command.output
    assert capfd.readouterr().err == ""
    cleaned = read_csv(folder / "cleaned.csv")
    assert [line["label"] for line in cleaned] == LABELS
    assert {row for row, line in enumerate(cleaned) if line["label_source"] == "reviewed"} == set(rows)
    assert (folder / "report.html").is_file()


def test_annotators(data, folder, visit):
    long_frame().to_csv(data, index=False)
    with review_of(data, folder, "--annotator-column", "who", "--id-column", "id") as command:
        page = visit(command)
        expect(page.locator("#card-votes")).to_contain_text("%")
        rows = label_rightly(page, 3)
        write_cleaned(page)
    cleaned = read_csv(folder / "cleaned.csv")
    assert [(cleaned[row]["label"], cleaned[row]["label_source"]) for row in rows] == [
        (LABELS[row], "reviewed") for row in rows
    ]


def test_tags(tmp_path, folder, visit):
    pd.DataFrame({"text": TAGGED_TEXTS, "tags": NOISY_TAGS}).to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    with review_of(tmp_path / "t.jsonl", folder) as command:
        page = visit(command)
        emptied = decide(page, "n")
        extended = decide(page, ["c", *"loan, refund", "ArrowDown", "Enter", "Enter"])
        write_cleaned(page)
    cleaned = json_lines(folder / "cleaned.jsonl")
    assert cleaned[emptied]["tags"] == []
    assert set(cleaned[extended]["tags"]) == {*NOISY_TAGS[extended], "loan", "refund"}


def test_entities(folder, visit):
    with review_of(INPUTS / "clipped_spans.jsonl", folder) as command:
        page = visit(command)
        accepted = decide(page, "a")
        page.fill("#search", "#2")
        page.locator("#suspect-rows li[data-row='2']:only-child").get_by_text("Other…").click()
        press(page, ["w", "Enter"])
        write_cleaned(page)
    cleaned = json_lines(folder / "cleaned.jsonl")
    assert cleaned[2]["label"] == [[0, 10, "PER"], [20, 24, "LOC"]]
    assert cleaned[accepted]["label"] != cleaned[accepted]["original_label"]


def test_compare(data, folder, visit):
    old = [{"good": "bad", "bad": "good"}[label] if row % 5 == 0 else NOISY[row] for row, label in enumerate(LABELS)]
    write_csv(data, ["text", "label", "old", "new"], zip(TEXTS, NOISY, old, LABELS, strict=True))
    with review_of(data, folder, "--prediction-column", "old", "--prediction-column", "new") as command:
        page = visit(command)
        expect(page.locator("#headline")).to_contain_text("There is no winner yet")
        rows = label_rightly(page, 12)
        expect(page.locator("#headline")).to_contain_text("'new' is better")
        assert "had a wrong label" not in page.inner_text("main")
        write_cleaned(page)
        expect(page.locator("#finish-command")).to_contain_text(f"compare {data}")
    cleaned = read_csv(folder / "cleaned.csv")
    assert [line["label"] for line in cleaned] == [LABELS[row] if row in rows else NOISY[row] for row in range(200)]
    assert [line["old"] for line in cleaned] == old
    assert json.loads((folder / "summary.json").read_text())["better"] == "new"


def test_no_labels(data, folder, visit):
    write_csv(data, ["text"], zip(TEXTS))
    with review_of(data, folder, "--classes", "good", "bad") as command:
        page = visit(command)
        expect(page.locator("#keep")).to_be_hidden()
        expect(page.locator("#accept")).to_be_disabled()
        label_rightly(page, 12)
        wait_for_refit(page)
        label_rightly(page, 1)
        expect(page.locator("#accept strong")).to_have_text(LABELS[shown_row(page)])
        expect(page.locator("#progress-text")).to_have_text("13 of 30 labelled")
        write_cleaned(page)
    assert [line["label"] for line in read_csv(folder / "cleaned.csv")] == LABELS
    assert "--fill" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_kill_loses_no_confirmed_decision_and_leaves_no_process(data, folder, browser):
    result = kills_in_review(browser, data, folder, kills=2, seed=0)
    assert result["confirmed"] > 0
    assert (result["lost"], result["left_running"]) == (0, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label-column", "nothing"], "nothing"),
        (["--port", "70000"], "--port must be"),
        (["--trust-labels"], "Name them with --prediction-column"),
        (["--prediction-column", "a", "--errors", "guess"], "--errors is for an audit"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(data, folder, capsys, flags, message):
    assert run("review", data, "--output-dir", folder, *flags) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not folder.exists()
