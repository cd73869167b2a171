"""`auto` in training. Tiny folders stand in for the two models, and every text counts as English or as foreign."""

import json

import numpy as np
import pytest

from hf_lld import ConsensusConfig, ConsensusTrainer
from hf_lld.audit import encoders
from hf_lld.classification.progress import ProgressBar
from tests.cli.commands import run, write_csv
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts


@pytest.fixture
def set_language(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for constant, folder in {"DEFAULT_ENCODER": "english", "MULTILINGUAL_ENCODER": "many"}.items():
        tiny_bert().save_pretrained(folder)
        tiny_tokenizer().save_pretrained(folder)
        monkeypatch.setattr(encoders, constant, folder)
    monkeypatch.setattr(encoders, "_announce", lambda name: None)
    monkeypatch.setattr("hf_lld.audit.evidence.evidence.embed_texts", lambda texts, *_: np.eye(len(texts), 4))
    return lambda language: monkeypatch.setattr(encoders, "are_mostly_in", lambda known, _: language in known)


def used(folder):
    metrics, summary = (json.loads((folder / name).read_bytes()) for name in ("metrics.json", "summary.json"))
    assert "auto" not in (folder / "README.md").read_text(encoding="utf-8").split()
    return metrics["model"], metrics["settings"]["encoder"], summary["encoder"]


def test_train_names_its_choice_and_a_resumed_run_keeps_an_earlier_one(set_language, tmp_path, monkeypatch):
    write_csv(tmp_path / "data.csv", ["text", "label"], zip(*topic_texts(40), strict=True))
    command = ["train", "data.csv", "--epochs", 1, "--output-dir"]
    set_language("en")
    with monkeypatch.context() as patch:
        patch.setattr(ProgressBar, "on_train_end", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        assert run(*command, "old") == 130
    set_language("de")
    assert run(*command, "old", "--resume") == run(*command, "new") == 0
    assert (used(tmp_path / "old"), used(tmp_path / "new")) == (("english",) * 3, ("many",) * 3)
    assert "--model many" in (tmp_path / "new/report.html").read_text(encoding="utf-8")


def test_so_does_the_trainer(set_language, tmp_path):
    def trained(resume):
        args = ConsensusConfig("out", max_steps=2, save_steps=1, use_cpu=True, dataloader_pin_memory=False)
        trainer = ConsensusTrainer(tiny_bert(), args, None, noisy_dataset(40), processing_class=tiny_tokenizer())
        trainer.train(resume_from_checkpoint=resume)
        trainer.save_model()
        assert args.encoder == "auto"
        assert f"- encoder: `{trainer.audit.encoder}`" in (tmp_path / "out/README.md").read_text(encoding="utf-8")
        return trainer.audit.encoder

    set_language("en")
    assert trained(None) == "english"
    set_language("de")
    assert (trained("out/checkpoint-1"), trained(None)) == ("english", "many")
