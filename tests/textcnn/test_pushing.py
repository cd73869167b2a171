import json
import subprocess
import sys

import torch

from tests.loopback_hub import loopback_hub

PUSH = """
import sys
from huggingface_hub import constants, create_repo, upload_file
from transformers import AutoTokenizer
from hf_lld.textcnn.registration import TextCNNForSequenceClassification

endpoint, folder = sys.argv[1:]
assert constants.ENDPOINT == endpoint
model = TextCNNForSequenceClassification.from_pretrained(folder)
model.push_to_hub("tester/new", tags=["mine"])
AutoTokenizer.from_pretrained(folder).push_to_hub("tester/new")
model.push_to_hub("tester/open", private=False)
model.save_pretrained(folder + "/again", push_to_hub=True, repo_id="tester/saved")
create_repo("tester/described")
card = b"---\\nlicense: mit\\n---\\nMy own card"
upload_file(path_or_fileobj=card, path_in_repo="README.md", repo_id="tester/described")
model.push_to_hub("tester/described")
"""

LOAD_WITHOUT_THE_PACKAGE = """
import sys
sys.modules["hf_lld"] = None
from transformers import AutoModelForSequenceClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("tester/new", trust_remote_code=True)
model = AutoModelForSequenceClassification.from_pretrained("tester/new", trust_remote_code=True)
print(model(**tokenizer(sys.argv[1:], padding=True, return_tensors="pt")).logits.tolist())
"""


def run(hub, script, *arguments):
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments], env=hub.environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_pushed_model_has_a_card_and_loads_by_its_id_in_a_fresh_process(tiny_textcnn, texts, tmp_path):
    model, tokenizer = tiny_textcnn()
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    with loopback_hub(tmp_path / "home") as hub:
        run(hub, PUSH, hub.endpoint, tmp_path / "model")
        logits = json.loads(run(hub, LOAD_WITHOUT_THE_PACKAGE, *texts))

    expected = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits
    torch.testing.assert_close(torch.tensor(logits), expected)
    assert hub.private == {"tester/new", "tester/saved"}
    cards = {name: files["README.md"].decode() for name, files in hub.repositories.items()}
    assert "# TextCNN" in cards["tester/new"] and "- mine" in cards["tester/new"]
    assert "# TextCNN" in cards["tester/saved"]
    assert cards["tester/described"].endswith("My own card")
