import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants
from transformers import AutoConfig, AutoModel, BertConfig, BertModel

from hf_lld.errors import InputError
from hf_lld.io.hub import explain_load_errors, require_hub_access
from tests.loopback_hub import loopback_hub
from tests.small_corpora import abstracts_file, write_small_corpora


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    config = BertConfig(vocab_size=8, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4)
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("file", "kept", "message"),
    [
        ("model.safetensors", 100, "is damaged"),
        ("config.json", 20, "is damaged"),
        ("model.safetensors", None, "cannot be loaded"),
        ("config.json", None, "no config.json"),
    ],
)
def test_a_damaged_checkpoint(saved_model, tmp_path, file, kept, message):
    for path in saved_model.iterdir():
        if path.name != file or kept:
            (tmp_path / path.name).write_bytes(path.read_bytes()[: kept if path.name == file else None])
    with pytest.raises(InputError, match=message) as caught, explain_load_errors(tmp_path):
        AutoModel.from_pretrained(tmp_path)
    assert "\n" not in str(caught.value)


def test_a_missing_folder(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a model"), explain_load_errors(tmp_path / "none"):
        AutoConfig.from_pretrained(tmp_path / "none")


def test_offline(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_TOKEN", "hf_dummy")
    with pytest.raises(InputError, match="Hub cannot be reached"), explain_load_errors("nobody/nothing"):
        AutoConfig.from_pretrained("nobody/nothing")
    with pytest.raises(InputError, match="Hub cannot be reached"):
        require_hub_access("nobody/nothing")


@pytest.mark.parametrize("error", [MemoryError(), OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_faults_that_are_not_the_models_pass_through(error):
    with pytest.raises(type(error)), explain_load_errors("name"):
        raise error


@pytest.fixture(scope="module")
def visit(tmp_path_factory, saved_model):
    """One process does all the talking to the stand-in Hub, because starting one is slow."""
    folder = tmp_path_factory.mktemp("visit")
    with loopback_hub(folder / "home") as hub:
        hub.repositories["datasets/tester/abstracts"] = {"train.jsonl": abstracts_file()}
        corpora = write_small_corpora(folder / "corpora")
        environment = {**hub.environment, "HF_LLD_DATA_DIR": str(corpora)}
        command = [sys.executable, "-m", "tests.hub_visit", hub.endpoint, saved_model, folder]
        root = Path(__file__).resolve().parents[2]
        process = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
    return hub.repositories, json.loads((folder / "seen.json").read_text()), process.stderr


def test_a_pushed_model_loads_and_leaves_checkpoints_behind(visit):
    repositories, seen, _ = visit
    assert sorted(repositories["tester/model"]) == ["config.json", "model.safetensors"]
    assert seen["same weights"] is True


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("unknown model", "neither a folder nor a model on the Hub"),
        ("unknown dataset", "cannot be read as a Hub dataset"),
        ("bad name", "not a valid name"),
        ("other owner", "Push under one of: tester"),
        ("no token", "needs a Hub token"),
        ("wrong token", "refused your token"),
        ("read token", "read-only"),
        ("fine-grained reader", "read-only for tester/model"),
        ("fine-grained writer", "accepted"),
        ("forbidden model", "refused access to forbidden/model (403)"),
        ("private push to a public repository", "tester/model exists and is public"),
        ("repository that became public", "tester/model exists and is public"),
        ("refused push", "The files are still in"),
    ],
)
def test_refusals(visit, case, message):
    assert message in visit[1][case]


@pytest.mark.parametrize(
    "notice",
    [
        "tester/new, which is public. It holds words.",
        "tester/hidden, which is private.",
        "tester/secret, which is private. It exists, stays private",
        "tester/model, which is public. It exists",
    ],
)
def test_a_push_says_who_will_see_the_model_and_creates_nothing_yet(visit, notice):
    repositories, _, log = visit
    assert notice in log
    assert not {"tester/new", "tester/hidden"} & set(repositories)


def test_a_pushed_corpus_is_warned_about_and_read_by_its_id(visit):
    _, seen, log = visit
    assert "may not be redistributed" in log
    assert seen["dataset"] == {"rows": 10, "labels": ["negative", "positive"], "noisy config differs": True}


def test_arxiv_from_a_hub_dataset_works_offline_afterwards(visit):
    assert visit[1]["arxiv questions"] == [320, 320]
