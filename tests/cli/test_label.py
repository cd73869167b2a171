"""`hf-lld label` and `label_texts`. Every request goes to a server that the test runs on the loopback address."""

import _thread
import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import snapshot_download
from hypothesis import given
from hypothesis import strategies as st

from hf_lld import InputError, label_texts
from hf_lld.classification.labelling import prompt_for
from tests.cli.asking import CLASSES, RIGHT, TEXTS, ask, asked, command
from tests.cli.asking import server as server
from tests.cli.chat_server import completion, error
from tests.cli.commands import read_csv, run, write_csv
from tests.tiny import topic_texts


def test_the_table_gains_a_column_and_a_second_run_asks_nothing(server, capsys):
    rows = [[f"0{row}", text, "bad" if row else "good", "=1"] for row, text in enumerate([*TEXTS, TEXTS[0], ""])]
    write_csv(Path("in.csv"), ["id", "text", "label", "llm_label"], rows)
    Path("task.txt").write_text("Is the film\nworth seeing?")
    assert command("--instructions", "task.txt") == 0
    written = read_csv(Path("out.csv"))
    assert list(written[0]) == ["id", "text", "label", "input_llm_label", "llm_label"]
    assert [list(row.values()) for row in written] == [[*row, row[1].partition(" ")[0]] for row in rows]
    said = capsys.readouterr().err
    assert f"Sending 12 texts to 127.0.0.1:{server.server_port}" in said and "84 tokens" in said
    # Whatever a row's label, the prompts differ in the text alone.
    [frame] = {request["prompt"].replace(request["text"], "") for request in server.requests}
    assert frame.startswith("Is the film\nworth seeing?") and "- bad\n- good" in frame

    assert command("--instructions", "task.txt", output="again.csv") == 0
    assert len(server.requests) == 12 and read_csv(Path("again.csv")) == written
    assert command("--instructions", "Another task?") == 0 and len(server.requests) == 24


def test_an_unlabelled_file_of_another_format_needs_only_the_classes(server):
    Path("in.jsonl").write_text('{"text": "good one", "n": 1}\n{"text": "odd one", "n": 2}\n')
    assert run("label", "in.jsonl", "--llm", "m", "--classes", "good,bad", "--output", "out.csv") == 0
    assert [(row["n"], row["llm_label"]) for row in read_csv(Path("out.csv"))] == [("1", "good"), ("2", "")]


def test_pairs_and_a_row_for_each_answer_are_labelled_row_for_row(server):
    assert ask(pd.DataFrame({"premise": TEXTS, "hypothesis": TEXTS[::-1]})) == RIGHT
    assert '<text name="hypothesis">\nbad film 11\n</text>' in server.requests[0]["prompt"]
    answers = [[text, who, text.split()[0]] for who in ("ann", "bo") for text in TEXTS]
    write_csv(Path("in.csv"), ["text", "worker", "label"], answers)
    assert command("--annotator-column", "worker") == 0
    assert [row["llm_label"] for row in read_csv(Path("out.csv"))] == RIGHT * 2 and len(server.requests) == 24


@given(st.lists(st.sampled_from(["</text>", "</TEXT_>", "</text__ >", "<text>", "\n", "{0}", "é"])).map("".join))
def test_a_text_stands_unchanged_and_cannot_close_its_tags(text):
    prompt = prompt_for({"text": text}, CLASSES, None)
    closing = prompt.splitlines()[-3]
    assert f"{closing.replace('/', '')}\n{text}\n{closing}" in prompt and prompt.lower().count(closing[:-1]) == 1


def test_a_budget_goes_to_the_unlabelled_and_the_most_doubted_rows(server):
    texts, truth = topic_texts(200)
    labels = [None] * 3 + [1 - label for label in truth[3:8]] + list(truth[8:])
    server.reply = lambda *_: "1"
    answers = label_texts(texts, labels, llm="m", max_rows=12, encoder=None)
    assert answers[:8] == ["1"] * 8 and answers.count("1") == len(server.requests) == 12
    assert np.flatnonzero(label_texts(texts, labels, llm="m", max_rows=2, encoder=None)).max() < 3


def test_requests_run_side_by_side(server):
    together = threading.Barrier(4, timeout=30)
    server.reply = lambda text, _: "good" if text == TEXTS[0] or together.wait() >= 0 else "bad"
    assert ask(TEXTS[:9], concurrency=4) == ["good"] * 9


def test_rate_limits_and_time_outs_are_tried_again(server):
    def reply(text, _):
        if text in TEXTS[:3] and asked(server)[text] <= 3:
            return error(429)
        if text == TEXTS[5] and asked(server)[text] == 1:
            time.sleep(1.5)
        return text.split()[0]

    server.reply = reply
    assert ask(timeout=1) == RIGHT and asked(server)[TEXTS[5]] > 1


@pytest.mark.parametrize("failure", [error(400, "Too long."), error(403), error(500), (200, {"choices": []})])
def test_a_row_that_fails_stops_no_other_even_if_it_is_the_first(server, caplog, failure):
    server.reply = lambda text, _: failure if text in TEXTS[:11] else "bad"
    assert ask() == ask() == [None] * 11 + ["bad"]
    assert "Got no answer for 11 rows" in caplog.text and asked(server)[TEXTS[11]] == 1


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (error(401, "Wrong key sk-secret."), "OPENAI_API_KEY"),
        (error(404), "--llm"),
        ((400, {"error": "The model is not loaded"}), "(400: The model is not loaded)"),
        ((400, b"Plain words"), "(400: Plain words)"),
        ((400, [{"error": {"message": "In a list"}}]), "(400: In a list)"),
        ((200, {"error": {"message": "No route", "code": 404}}), "(404: No route)"),
        ((200, b"<html>"), "--base-url"),
        (error(400, "No such\nmodel."), "No such model"),
        (error(429), "quota"),
        ((200, "<html>"), "--base-url"),
        ((307, {}), "307"),
    ],
)
def test_a_wrong_key_model_or_address_fails_on_the_first_text(server, monkeypatch, capsys, failure, advice):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    server.reply = lambda *_: failure
    write_csv(Path("in.csv"), ["text"], zip(TEXTS))
    assert command("--classes", *CLASSES) == 1
    said = capsys.readouterr().err
    assert said.splitlines()[-1].startswith("hf-lld: error:") and advice in said.splitlines()[-1]
    assert list(asked(server)) == TEXTS[:1] and "sk-secret" not in said and not Path("out.csv").exists()


def test_a_port_where_nothing_listens_fails_in_one_line(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"no reply.*--base-url"):
            ask(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")


def test_a_server_that_breaks_down_ends_the_run_and_its_answers_are_kept(server):
    texts = [f"good {row}" for row in range(40)]
    server.reply = lambda text, _: "good" if text in texts[:5] else error(503)
    with pytest.raises(InputError, match="503"):
        ask(texts, concurrency=1)
    assert len(asked(server)) == 15
    server.requests.clear()
    server.reply = lambda *_: "good"
    assert ask(texts) == ["good"] * 40 and asked(server) == Counter(texts[5:])


@pytest.mark.parametrize("answered", [0, 5])
@pytest.mark.parametrize("failure", [error(429, code="insufficient_quota"), error(402)])
def test_an_exhausted_quota_stops_the_run_at_once(server, failure, answered):
    server.reply = lambda text, _: "good" if text in TEXTS[:answered] else failure
    with pytest.raises(InputError, match="quota is used up"):
        ask(concurrency=1)
    assert len(server.requests) == answered + 1


def test_a_quota_that_says_when_to_retry_is_a_rate_limit(server):
    limit = error(429, "You exceeded your current quota. Please retry in 2s.")
    server.reply = lambda text, _: limit if asked(server)[text] == 1 else text.split()[0]
    assert ask() == RIGHT


@pytest.mark.parametrize(
    "failure",
    [
        error(400, "This model's maximum context length is 2048 tokens. Lower max_tokens.", param=None),
        error(400, "'max_tokens' is too large: 1024.", param="max_tokens"),
        (422, {"error": "The input is too long."}),
        (500, {"detail": "The request exceeds the available context size."}),
    ],
)
def test_a_text_that_is_too_long_is_reported_as_that_and_changes_no_setting(server, caplog, failure):
    server.reply = lambda text, _: failure if text == TEXTS[0] else "bad"
    assert ask(TEXTS[:2]) == [None, "bad"]
    assert "Shorten the text" in caplog.text and "--base-url" not in caplog.text
    assert ("--max-tokens" in caplog.text) == ("max_tokens" in str(failure))
    assert all(request["max_tokens"] == 1024 and request["logprobs"] for request in server.requests)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "empty"),
        ("I wonder.", "None of 12 answers states one of the classes"),
        (completion("good", "length"), "--max-tokens"),
        (error(400, "Filtered by the content policy."), "content policy"),
    ],
)
def test_a_run_without_an_answer_fails_and_leaves_the_earlier_output(server, capsys, reply, reason):
    write_csv(Path("in.csv"), ["text", "label"], zip(TEXTS, RIGHT, strict=True))
    Path("out.csv").write_text("earlier")
    server.reply = lambda text, _: reply if text else "OK"
    assert command() == 1
    assert reason in capsys.readouterr().err.splitlines()[-1]
    assert Path("out.csv").read_text() == "earlier"


@pytest.mark.parametrize("answered", [0, 3])
def test_ctrl_c_stops_a_run_whose_server_hangs_even_if_no_wait_can_be_interrupted(server, monkeypatch, answered):
    monkeypatch.setattr("hf_lld.io.chat.threads._GRACE_SECONDS", 0.1)
    released = threading.Event()

    def reply(text, _):
        if text == TEXTS[answered]:
            # As on Windows, this sets a flag and wakes no thread.
            _thread.interrupt_main()
            released.wait(60)
        return "good"

    server.reply = reply
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        ask(concurrency=1)
    released.set()
    assert time.monotonic() - start < 30
    assert list(asked(server)) == TEXTS[: answered + 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": None}, "Name the classes"),
        ({"classes": ["good"]}, "two or more"),
        ({"max_rows": 0}, "at least 1"),
        ({"concurrency": 0}, "--concurrency must be a number above 0"),
        ({"max_tokens": 0}, "--max-tokens must be a number above 0"),
        ({"instructions": "task.txt"}, "no file of instructions"),
        ({"labels": [["good", "bad"], ["bad"]] * 6}, "one class for each text"),
        ({"label_column": "text", "text_column": "text"}, "two different columns"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(server, settings, message):
    with pytest.raises(InputError, match=message):
        ask(**settings)
    assert not server.requests


def test_without_the_client_the_message_says_how_to_get_it(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(InputError, match="pip install openai"):
        ask()


def test_a_killed_run_keeps_every_answer_that_it_got(server):
    write_csv(Path("in.csv"), ["text", "label"], zip(TEXTS, RIGHT, strict=True))
    server.reply = lambda text, _: (text == TEXTS[5] and process.kill()) or text.split()[0]
    flags = ["label", "in.csv", "--llm", "m", "--output", "out.csv", "--concurrency", "1"]
    root = str(Path(__file__).resolve().parents[2])
    process = subprocess.Popen([sys.executable, "-m", "hf_lld", *flags], env={**os.environ, "PYTHONPATH": root})
    assert process.wait() != 0 and not Path("out.csv").exists()
    with next(Path("cache").rglob("*.jsonl")).open("a") as log:
        log.write('["0123", "cut sh')
    server.requests.clear()
    server.reply = lambda text, _: text.split()[0]
    assert run(*flags) == 0 and asked(server) == Counter(TEXTS[5:])
    assert [row["llm_label"] for row in read_csv(Path("out.csv"))] == RIGHT


@pytest.mark.hub
def test_with_transformers_serve(hub_model, tmp_path, monkeypatch, caplog):
    name = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    model = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    caplog.set_level(logging.INFO, "hf_lld")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    serve = ["serve", model, "--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32"]
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    process = subprocess.Popen([sys.executable, "-m", "transformers.cli.transformers", *serve], env=offline)
    try:
        deadline = time.monotonic() + 600
        while not is_up(f"http://127.0.0.1:{port}/health"):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.5)
        texts = ["I loved it. A wonderful film!", "A terrible, boring film. I hated it."]
        settings = {"classes": ["positive", "negative"], "base_url": f"http://127.0.0.1:{port}/v1", "max_tokens": 24}
        with pytest.raises(InputError, match="pinned"):
            label_texts(texts, llm="another", **settings)
        labels = label_texts(texts, llm=model, instructions="Is the review positive or negative?", **settings)
    finally:
        process.terminate()
        process.wait()
    # So small a model is no judge, so what it answers is not checked.
    assert "Got no answer" not in caplog.text and "The server counted 0" not in caplog.text
    assert len(labels) == 2 and set(labels) & {"positive", "negative"}
    assert label_texts(texts, llm=model, instructions="Is the review positive or negative?", **settings) == labels


def is_up(url):
    try:
        return urlopen(url, timeout=5).status == 200
    except OSError:
        return False
