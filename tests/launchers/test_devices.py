"""The second process of a launch must make every tensor on its own GPU, and take only its share of the work."""

import os
import threading
from datetime import timedelta
from unittest import mock

import numpy as np
import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from hf_lld import ConsensusConfig, ConsensusTrainer, distributed
from hf_lld.features.encoder import TextEncoder, WordEncoder
from hf_lld.features.instructed import decoder_states
from hf_lld.insertion.readers.processing import InsertionProcessor
from tests.cli.commands import run, training
from tests.cli.conftest import files  # noqa: F401
from tests.insertion import tiny
from tests.launchers.fake_gpus import device_of, second_of_two_gpus
from tests.list_mistakes import entity_parts, tag_dataset, tag_model
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LLD_CACHE", str(tmp_path / "cache"))


def test_the_stand_in_fails_as_cuda_would():
    with second_of_two_gpus() as used:
        own = torch.ones(2).to("cuda:1")
        for other in (torch.ones(2), torch.ones(2, device="cuda")):
            with pytest.raises(RuntimeError, match="same device"):
                own + other
        with pytest.raises(TypeError, match="NumPy"):
            own.numpy()
        used.clear()
        thread = threading.Thread(target=lambda: torch.ones(2).to("cuda"))
        thread.start()
        thread.join()
    assert used == {0}


def test_the_frozen_models_of_the_audit_use_the_second_gpu(files, tmp_path):  # noqa: F811
    config = T5Config(vocab_size=64, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, decoder_start_token_id=0)
    T5ForConditionalGeneration(config).save_pretrained(tmp_path / "t5")
    tokenizer = tiny_tokenizer()
    tokenizer.eos_token = "[SEP]"
    tokenizer.save_pretrained(tmp_path / "t5")
    with second_of_two_gpus() as used:
        TextEncoder(str(files / "base"))(["w1 w2", "w3"])
        WordEncoder(str(files / "base")).words([["w1", "w2"], ["w3"]])
        decoder_states({"a": ["w1"], "b": ["w2"]}, "w3", str(tmp_path / "t5"), None)
    assert used == {1}


def test_predict_uses_the_second_gpu(files, tmp_path):  # noqa: F811
    with second_of_two_gpus() as used:
        assert run("predict", files / "base", files / "test.csv", "--output", tmp_path / "new.csv") == 0
    assert used == {1}


@pytest.mark.parametrize("command", ["misplaced", "make-questions", "insert"])
def test_the_insertion_commands_use_the_second_gpu(tiny_config, tmp_path, monkeypatch, command):
    tiny.random_model(tiny_config(fit_weights=[0.0] * 64)).save_pretrained(tmp_path / "model")
    (tmp_path / "prose.txt").write_text("\n\n".join(tiny.paragraphs(2)))
    words = {
        "misplaced": [tmp_path / "prose.txt"],
        "make-questions": [tmp_path / "prose.txt", "--output", tmp_path / "exam.md", "--min-probability", 0],
        "insert": ["--document", tmp_path / "prose.txt", "--sentence", "Second snow fell."],
    }
    monkeypatch.setattr("hf_lld.insertion.jobs.answering.fit_features", lambda *_: np.zeros(64))
    with second_of_two_gpus() as used:
        assert run(command, *words[command], "--model", tmp_path / "model") == 0
    assert used == {1}


@pytest.mark.parametrize("kind", ["classes", "soft labels", "one logit", "tags", "entities"])
def test_a_trainer_fits_steps_and_scores_on_the_second_gpu(files, tmp_path, monkeypatch, kind):  # noqa: F811
    one_hot = noisy_dataset().map(lambda row: {"labels": np.eye(2)[row["label"]]}, remove_columns="label")
    parts = {
        "classes": lambda: {"model": tiny_bert(), "train_dataset": noisy_dataset()},
        "soft labels": lambda: {"model": tiny_bert(), "train_dataset": one_hot},
        "one logit": lambda: {"model": tiny_bert(1), "train_dataset": noisy_dataset()},
        "tags": lambda: {"model": tag_model(), "train_dataset": tag_dataset()},
        "entities": entity_parts,
    }[kind]()
    settings = {"guidance_weight": 1.0, "guidance_encoder": str(files / "base")} if kind == "classes" else {}
    args = ConsensusConfig(tmp_path, encoder=str(files / "base"), use_cpu=True, dataloader_pin_memory=False, **settings)
    validation = parts["train_dataset"].select(range(24))
    trainer = ConsensusTrainer(args=args, eval_dataset=validation, **{"processing_class": tiny_tokenizer(), **parts})
    loader = trainer.get_train_dataloader()
    monkeypatch.setattr(type(args), "device", torch.device("cuda:1"))
    monkeypatch.setattr("hf_lld.trainers.consensus_trainer.HEAD_START_ROWS", 16)
    monkeypatch.setattr(trainer.accelerator, "prepare_model", lambda model, **_: model)
    with second_of_two_gpus() as used:
        trainer.model.to(args.device)
        trainer._begin(loader)
        trainer.is_in_train = True
        trainer.model.train()
        loss = trainer.compute_loss(trainer.model, trainer._prepare_inputs(next(iter(loader))))
        metrics = trainer.evaluate()
    assert trainer._run.has_head_start
    assert "eval_audited_accuracy" in metrics
    assert (used, device_of(loss)) == ({1}, args.device)


def test_a_process_reads_only_its_share_of_the_questions(tiny_config, prose_questions, monkeypatch):
    processor = InsertionProcessor(tiny_config(), "cpu", cache=False)
    questions = prose_questions[:5]
    alone = processor.read(questions)
    monkeypatch.setattr(distributed, "rank_and_world_size", lambda: (1, 2))
    monkeypatch.setattr(distributed, "gather_from_all", lambda own: [alone[:2], own])
    with mock.patch.object(processor, "_read", wraps=processor._read) as read:
        shared = processor.read(questions)
    assert [call.args[0] for call in read.call_args_list] == [questions[2:]]
    np.testing.assert_allclose(np.concatenate(shared), np.concatenate(alone), atol=0.05)


def test_our_process_group_waits_longer_than_nccl_would(files, tmp_path, monkeypatch):  # noqa: F811
    with mock.patch("accelerate.PartialState") as state, mock.patch.dict(os.environ, WORLD_SIZE="2"):
        monkeypatch.setattr(distributed, "_pause_at_exit", lambda: None)
        with distributed.sharing_work():
            distributed.rank_and_world_size()
    assert state.call_args.kwargs["timeout"] >= timedelta(hours=1)
    # A Trainer may be the first to make the group.
    with mock.patch("hf_lld.classification.training._train", side_effect=KeyboardInterrupt) as train:
        run(*training(files, tmp_path / "model"))
    assert train.call_args.args[0].args.ddp_timeout >= 3600


def test_the_launchers_way_of_loading_is_set_aside_and_brought_back(monkeypatch):
    from transformers.integrations import deepspeed

    monkeypatch.setenv(distributed.LOADS_ON_FIRST_PROCESS, "true")
    monkeypatch.setattr(deepspeed, "_hf_deepspeed_config_weak_ref", mock.Mock())
    with distributed.loading_whole_models():
        assert not deepspeed.is_deepspeed_zero3_enabled()
        assert distributed.LOADS_ON_FIRST_PROCESS not in os.environ
    assert deepspeed.is_deepspeed_zero3_enabled()
    assert os.environ[distributed.LOADS_ON_FIRST_PROCESS] == "true"
