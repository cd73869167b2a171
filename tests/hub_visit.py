"""Run by test_hub.py against the stand-in Hub: ENDPOINT MODEL_FOLDER SCRATCH_FOLDER. Writes what it saw."""

import json
import logging
import os
import shutil
import sys
from pathlib import Path

from huggingface_hub import constants
from transformers import AutoModel

from hf_lld.cli.dataset_script import main as dataset_script
from hf_lld.corpora.loading import load_dataset
from hf_lld.errors import InputError
from hf_lld.io.hub import announce_push, explain_load_errors, push_folder, require_hub_access
from hf_lld.labels.reading.tables import read_rows
from tests.loopback_hub import FINE_TOKEN, READ_TOKEN


def refusal(function, *arguments):
    try:
        function(*arguments)
    except InputError as error:
        return str(error)
    return "accepted"


def load_model(name):
    with explain_load_errors(name):
        return AutoModel.from_pretrained(name)


def visit(model, scratch):
    seen = {}
    folder = shutil.copytree(model, scratch / "model")
    shutil.copytree(model, folder / "checkpoint-10")
    (folder / "training_args.bin").write_text("a pickle")
    require_hub_access("model")
    push_folder(folder, "model", private=False)
    pairs = zip(load_model("tester/model").parameters(), load_model(model).parameters(), strict=True)
    seen["same weights"] = all(pushed.equal(saved) for pushed, saved in pairs)

    assert dataset_script("mr", ["--output-dir", str(scratch / "mr"), "--push-to-hub", "tester/mr"]) == 0
    test = read_rows("tester/mr", split="test")
    differs = read_rows("tester/mr:noise_0.4").given_names != read_rows("tester/mr").given_names
    seen["dataset"] = {"rows": len(test), "labels": sorted(set(test.given_names)), "noisy config differs": differs}

    seen["unknown model"] = refusal(load_model, "tester/none")
    seen["unknown dataset"] = refusal(read_rows, "tester/none")
    seen["bad name"] = refusal(require_hub_access, "a/b/c")
    seen["other owner"] = refusal(require_hub_access, "other/model")
    seen["forbidden model"] = refusal(load_model, "forbidden/model")
    seen["private push to a public repository"] = refusal(announce_push, "model", True)
    seen["repository that became public"] = refusal(push_folder, scratch / "mr", "model")
    push_folder(folder, "secret")
    logging.getLogger("hf_lld").addHandler(logging.StreamHandler())
    logging.getLogger("hf_lld").setLevel(logging.INFO)
    for name, private in [("new", False), ("hidden", True), ("secret", False), ("model", False)]:
        announce_push(name, private, "It holds words.")
    os.environ["HF_TOKEN"] = FINE_TOKEN
    seen["fine-grained reader"] = refusal(require_hub_access, "model")
    seen["fine-grained writer"] = refusal(require_hub_access, "open")
    for case, token in [("no token", ""), ("wrong token", "hf_wrong"), ("read token", READ_TOKEN)]:
        os.environ["HF_TOKEN"] = token
        seen[case] = refusal(require_hub_access, "tester/model")
    seen["refused push"] = refusal(push_folder, folder, "tester/model")

    seen["arxiv questions"] = []
    for constants.HF_HUB_OFFLINE in (False, True):
        seen["arxiv questions"].append(sum(load_dataset("arxiv", source="tester/abstracts").num_rows.values()))
    return seen


if __name__ == "__main__":
    endpoint, model, scratch = sys.argv[1:]
    assert endpoint == constants.ENDPOINT
    Path(scratch, "seen.json").write_text(json.dumps(visit(Path(model), Path(scratch))))
