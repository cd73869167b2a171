import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModelForSequenceClassification, pipeline

STORED = Path(__file__).parent / "stored_format_1"

CLASSIFY_WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["hf_lld"] = None
from transformers import pipeline
print(json.dumps(pipeline("text-classification", model=sys.argv[1], trust_remote_code=True)(sys.argv[2:])))
"""


def assert_same_predictions(predictions, model, tokenizer, texts):
    best = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.softmax(dim=1).max(dim=1)
    assert [row["label"] for row in predictions] == [model.config.id2label[index] for index in best.indices.tolist()]
    assert [row["score"] for row in predictions] == pytest.approx(best.values.tolist(), abs=1e-6)


@pytest.mark.parametrize("batch_size", [1, 3])
def test_a_saved_model_works_in_the_pipeline(tiny_textcnn, texts, tmp_path, batch_size):
    model, tokenizer = tiny_textcnn()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    classify = pipeline("text-classification", model=str(tmp_path), device="cpu")
    assert type(classify.model) is type(model)
    assert_same_predictions(classify(texts, batch_size=batch_size, truncation=True), model, tokenizer, texts)


def test_a_saved_model_loads_where_the_package_cannot_be_imported(tiny_textcnn, texts, tmp_path):
    model, tokenizer = tiny_textcnn()
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    result = subprocess.run(
        [sys.executable, "-c", CLASSIFY_WITHOUT_THE_PACKAGE, tmp_path / "model", *texts],
        env={**os.environ, "HF_HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert_same_predictions(json.loads(result.stdout), model, tokenizer, texts)


def test_a_model_stored_in_format_1_still_gives_its_logits():
    model = AutoModelForSequenceClassification.from_pretrained(STORED)
    expected = json.loads((STORED / "expected.json").read_text())
    torch.testing.assert_close(model(torch.tensor(expected["input_ids"])).logits, torch.tensor(expected["logits"]))


def test_a_newer_format_is_refused(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    config = json.loads((STORED / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps({**config, "format_version": 2}))
    with pytest.raises(ValueError, match=r"format version 2.*upgrade hf_lld"):
        AutoModelForSequenceClassification.from_pretrained(tmp_path)


def test_saving_writes_the_format_version_and_a_card_but_keeps_the_users_card(tiny_textcnn, tmp_path):
    model, _ = tiny_textcnn()
    model.save_pretrained(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.pipeline_tag == "text-classification"
    assert "- 2: `mixed`" in card.text
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 1

    (tmp_path / "README.md").write_text("My own card")
    model.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "My own card"
