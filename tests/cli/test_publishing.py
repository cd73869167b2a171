"""Every way to push, against the stand-in Hub, with models and data that are named by their local paths."""

import json
import subprocess
import sys

import pytest
from transformers import pipeline

from hf_lld.cli.main import main
from tests.cli.commands import NAMES, training
from tests.insertion import tiny
from tests.loopback_hub import loopback_hub
from tests.small_corpora import write_small_corpora

PUSH = """
import contextlib, io, json, sys
from huggingface_hub import constants
from hf_lld import InsertGNNForSentenceInsertion
from hf_lld.cli import dataset_script, main

endpoint, folder, commands = sys.argv[1:]
assert constants.ENDPOINT == endpoint
outcomes = {}
for name, (first, *others) in json.loads(commands).items():
    with contextlib.redirect_stderr(io.StringIO()) as log:
        if first.startswith("train"):
            status = main.main([first, *others])
        else:
            status = dataset_script.main(first, others)
    outcomes[name] = [status, log.getvalue()]

model = InsertGNNForSentenceInsertion.from_pretrained(f"{folder}/slots")
model.push_to_hub("slots-from-python")
model.push_to_hub("open-slots-from-python", private=False)
model.save_pretrained(f"{folder}/saved-slots", push_to_hub=True)
print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pushed")


@pytest.fixture(scope="module")
def pushed(folder, files, tiny_config):
    """The Hub after the pushes, and each command's exit status and log. Its key names its folder and repository."""
    corpora = write_small_corpora(folder / "corpora")
    (folder / "prose.txt").write_text("\n\n".join(tiny.paragraphs(10)))
    frozen = ["--encoder", tiny_config().encoder, "--language-model", tiny_config().language_model]
    insertion = ["train-insertion", folder / "prose.txt", "--epochs", 1, *frozen]
    textcnn = ["--model", "textcnn", "--word-vectors", files / "base", "--epochs", 1]
    commands = {
        "tuned": training(files, folder / "tuned", "--encoder", files / "base", "--epochs", 1),
        "textcnn": training(files, folder / "textcnn", *textcnn),
        "open-textcnn": training(files, folder / "open-textcnn", *textcnn, "--no-private"),
        "taken": training(files, folder / "taken"),
    }
    others = {
        "slots": insertion,
        "taken-slots": insertion,
        "arxiv": ["arxiv", "--source", corpora / "arxiv.jsonl"],
        "toefl": ["toefl", "--private"],
        "open-toefl": ["toefl", "--no-private"],
        "open-mr": ["mr", "--no-private"],
        "taken-mr": ["mr"],
    }
    commands |= {name: [*words, "--output-dir", folder / name] for name, words in others.items()}
    commands = {name: [*map(str, words), "--push-to-hub", name] for name, words in commands.items()}
    with loopback_hub(folder / "home") as hub:
        hub.repositories |= {"tester/taken": {}, "tester/taken-slots": {}, "datasets/tester/taken-mr": {}}
        environment = {**hub.environment, "HF_LLD_DATA_DIR": str(corpora)}
        command = [sys.executable, "-c", PUSH, hub.endpoint, str(folder), json.dumps(commands)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return hub, json.loads(done.stdout.splitlines()[-1])


def test_a_new_repository_is_public_only_on_request(pushed):
    hub, outcomes = pushed
    filled = {name for name, files in hub.repositories.items() if files}
    models = {f"tester/{name}" for name in ("tuned", "textcnn", "slots", "slots-from-python", "saved-slots")}
    assert filled & hub.private == {*models, "datasets/tester/arxiv", "datasets/tester/toefl"}, outcomes
    assert filled - hub.private == {"tester/open-textcnn", "tester/open-slots-from-python", "datasets/tester/open-mr"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("taken", "exists and is public"),
        ("taken-slots", "exists and is public"),
        ("taken-mr", "exists and is public"),
        ("open-toefl", "may not be redistributed"),
    ],
)
def test_a_push_that_would_publish_is_refused_before_any_work(pushed, folder, name, message):
    status, log = pushed[1][name]
    assert status == 1
    assert message in log
    assert not (folder / name).exists()


def test_no_uploaded_byte_holds_a_local_path(pushed, tmp_path_factory):
    hub, _ = pushed
    root = tmp_path_factory.getbasetemp().name.encode()
    for repository, files in hub.repositories.items():
        assert [name for name, content in files.items() if root in content] == [], repository
    metrics = json.loads(hub.repositories["tester/tuned"]["metrics.json"])
    assert (metrics["model"], metrics["settings"]["encoder"]) == ("base", "base")
    for repository in ("tester/slots", "tester/slots-from-python"):
        config = json.loads(hub.repositories[repository]["config.json"])
        assert (config["encoder"], config["language_model"]) == ("encoder", "language_model")


def test_the_models_still_load_here(pushed, folder):
    assert pipeline("text-classification", str(folder / "tuned"))("w1 w2")[0]["label"] in NAMES
    question = ["--passage", "[A] First rain fell. [B]", "--sentence", "Second snow fell."]
    for name in ("slots", "saved-slots"):
        assert main(["insert", *question, "--model", str(folder / name)]) == 0


def test_the_user_is_told_that_local_frozen_models_are_not_included(pushed):
    _, log = pushed[1]["slots"]
    assert log.index("does not include") < log.index("Training on")
