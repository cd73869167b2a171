import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from huggingface_hub.utils import filter_repo_objects
from hypothesis import given, strategies
from transformers import DataCollatorWithPadding, HfArgumentParser, Trainer

from hf_lld.audit.api import audit_labels
from hf_lld.errors import InputError
from hf_lld.trainers.consensus_config import ConsensusConfig
from hf_lld.trainers.consensus_trainer import ConsensusTrainer
from hf_lld.trainers.targets import mixed_targets
from tests.tiny import flipped, noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts, weights_of

LONG_RUN = {"max_steps": 150, "per_device_train_batch_size": 32, "optim": "adamw_torch", "learning_rate": 0.02}


def accuracy(trainer):
    texts, labels = topic_texts(300, seed=1)
    logits = trainer.predict(Dataset.from_dict(dict(tiny_tokenizer()(texts)))).predictions
    return np.mean(logits.argmax(axis=1) == labels)


def test_it_does_not_memorise_the_noise_as_plain_training_does(build):
    data = noisy_dataset(400, rate=0.3)
    plain, ours = (
        build(kind, LONG_RUN | {"logging_steps": 500}, train_dataset=data) for kind in (Trainer, ConsensusTrainer)
    )
    plain.train()
    ours.train()
    assert accuracy(ours) > max(0.9, accuracy(plain) + 0.05)
    wrong = np.array(data["label"][:]) != topic_texts(400)[1]
    assert np.mean(ours.audit.flagged == wrong) > 0.93


def test_the_last_step_follows_the_likelihood_through_the_channel(build):
    data = noisy_dataset(400)
    trainer = build(ConsensusTrainer, {"final_audit_weight": 0.0}, train_dataset=data)
    trainer.state.global_step = trainer.state.max_steps = 10
    batch = trainer.data_collator(data.to_list()[:8])
    trainer.compute_loss(trainer.model.train(), batch).backward()

    model = tiny_bert()
    likelihood = model(**batch).logits.softmax(dim=-1) @ torch.tensor(trainer.audit.channel).float()
    torch.nn.functional.nll_loss(likelihood.log(), batch["labels"]).backward()
    assert trainer.audit.channel[0, 1] > 0.1
    torch.testing.assert_close(trainer.model.classifier.weight.grad, model.classifier.weight.grad)


def test_the_first_step_follows_the_audit(build):
    trainer = build(ConsensusTrainer)
    batch = trainer.data_collator(noisy_dataset().to_list()[:8])
    loss, outputs = trainer.compute_loss(trainer.model.train(), batch, return_outputs=True)
    expected = -(trainer.audit.probabilities[:8] * outputs.logits.log_softmax(dim=-1).detach().numpy()).sum() / 8
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_the_head_start_fits_the_last_layer_alone(build):
    frozen = {"max_steps": 1, "learning_rate": 0.0}
    data = noisy_dataset(400, rate=0.2)
    cold, warm = (
        build(ConsensusTrainer, frozen | {"head_start": choice}, train_dataset=data) for choice in (False, True)
    )
    cold.train()
    warm.train()
    assert accuracy(warm) > accuracy(cold) + 0.1
    assert torch.equal(weights_of(warm.model.bert), weights_of(cold.model.bert))


def test_reviewed_rows_are_trusted_by_id_or_name(build):
    model = tiny_bert(id2label={0: "ham", 1: "spam"})
    trainer = build(ConsensusTrainer, model=model, reviewed={0: "spam", 1: 0, 2: "1"})
    trainer.train()
    assert trainer.audit.probabilities[:3].tolist() == [[0, 1], [1, 0], [0, 1]]
    assert trainer.audit.classes == ["ham", "spam"]


def test_junk_is_not_trained_on(build, caplog):
    junk, seen = pd.DataFrame({"row": range(100), "drop": "x"}), []
    model, dataset = tiny_bert(), noisy_dataset()
    model.register_forward_pre_hook(lambda _, __, inputs: seen.extend(inputs["input_ids"].tolist()), with_kwargs=True)
    build(ConsensusTrainer, {"max_steps": 5, "per_device_train_batch_size": 32}, model=model, reviewed=junk).train()
    assert {tuple(filter(None, row)) for row in seen} == set(map(tuple, dataset["input_ids"][100:]))
    assert "leaves out 100 rows of junk" in caplog.text


def test_an_audit_that_is_open_in_excel_stays_whole_and_training_goes_on(build, tmp_path, monkeypatch):
    build(ConsensusTrainer).train()
    first, rename = tmp_path / "out" / "_audit", Path.rename
    before = {file: file.stat().st_ino for file in first.iterdir()}

    def as_on_windows(path, target):
        if first / "issues.csv" in (path, target):
            raise PermissionError(13, "The file is being used by another process")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    build(ConsensusTrainer).train()
    assert {file: file.stat().st_ino for file in first.iterdir()} == before
    assert (tmp_path / "out" / "_audit-2" / "issues.csv").is_file()


def test_the_audit_shows_the_original_text_where_there_is_one(build, tmp_path):
    texts = [text.replace(" ", "  ") for text in topic_texts(160)[0]]
    trainer = build(ConsensusTrainer, train_dataset=noisy_dataset().add_column("text", texts))
    trainer.train()
    trainer.audit.save(tmp_path)
    assert trainer.audit.texts == texts
    assert texts[0] in (tmp_path / "issues.csv").read_text(encoding="utf-8-sig")


def test_a_finished_audit_is_used_only_if_it_fits(build):
    texts, truth = topic_texts(160)
    audit = audit_labels(texts, flipped(truth, 0.25), encoder=None)
    handed, own = build(ConsensusTrainer, audit=audit), build(ConsensusTrainer)
    handed.train()
    own.train()
    torch.testing.assert_close(weights_of(handed.model), weights_of(own.model))
    with pytest.raises(InputError, match="160 rows"):
        build(ConsensusTrainer, audit=audit, train_dataset=noisy_dataset(20)).train()
    with pytest.raises(InputError, match="same order"):
        build(ConsensusTrainer, audit=audit, train_dataset=noisy_dataset().shuffle(0)).train()


def test_rows_that_augmentation_changes_are_still_trained_on(build, caplog):
    pad = DataCollatorWithPadding(tiny_tokenizer())

    def augment(rows):
        batch = pad(rows)
        batch["input_ids"][:, 1] = torch.randint(4, 64, (len(rows),))
        return batch

    trainer = build(ConsensusTrainer, data_collator=augment)
    assert trainer.train().training_loss > 0
    assert caplog.text.count("were not in the audit") == 1


def test_an_integer_is_a_class_id_even_where_names_are_digits(build):
    trainer = build(ConsensusTrainer, model=tiny_bert(id2label={0: "1", 1: "2"}), reviewed={0: 1, 1: "1"})
    trainer.train()
    assert trainer.audit.reviewed[:2].tolist() == [1, 0]


def test_a_reviewed_file_follows_the_tokens_and_cannot_add_a_class(build, tmp_path):
    (tmp_path / "reviewed.csv").write_text(f"row,label,text\n9,1,{topic_texts(160)[0][3]} unknown\n")
    trainer = build(ConsensusTrainer, reviewed=[tmp_path / "reviewed.csv", {5: 0}])
    trainer.train()
    assert trainer.audit.reviewed[:10].tolist() == [-1, -1, -1, 1, -1, 0, -1, -1, -1, -1]
    with pytest.raises(InputError, match="'other', for which the model has no output"):
        build(ConsensusTrainer, reviewed={0: "other"}).train()


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("labels", [[0, 1] * 640, [0] * 640 + [1] * 640], ids=["alternating", "sorted"])
def test_the_head_starts_from_both_classes_in_any_order(build, monkeypatch, labels, is_stream):
    rows = Dataset.from_list([{"input_ids": [2, 4 + label, 3], "label": label} for label in labels])
    fitted = []
    monkeypatch.setattr("hf_lld.trainers.consensus_trainer.fit_layer", lambda *parts: fitted.append(parts[2]))
    build(ConsensusTrainer, {"max_steps": 1}, train_dataset=rows.to_iterable_dataset() if is_stream else rows).train()
    [targets] = fitted
    assert targets.sum(dim=0).tolist() == pytest.approx([320, 320], abs=32)


def test_a_scripts_command_line_can_turn_the_encoder_off():
    flags = ["--encoder", "none", "--class_shares", "0=0.1,1=0.9", "--use_cpu"]
    [args] = HfArgumentParser(ConsensusConfig).parse_args_into_dataclasses(flags)
    assert (args.encoder, args.class_shares) == (None, "0=0.1,1=0.9")


@given(strategies.integers(0, 1000), strategies.floats(0, 1))
def test_a_label_that_the_audit_left_alone_is_the_target_whatever_the_model_thinks(seed, audit_weight):
    torch.manual_seed(seed)
    labels, logits, channel = torch.randint(3, (3,)), 20 * torch.randn(3, 3), torch.rand(3, 3).softmax(dim=1)
    beliefs = torch.stack([torch.eye(3)[labels[0]], torch.rand(3).softmax(dim=0), torch.zeros(3)])
    kept, doubted, unseen = mixed_targets(beliefs, labels, logits, channel, audit_weight)
    own = torch.nn.functional.normalize(logits.softmax(dim=1) * channel[:, labels].T, p=1)
    assert torch.equal(kept, beliefs[0])
    torch.testing.assert_close(doubted, audit_weight * beliefs[1] + (1 - audit_weight) * own[1])
    torch.testing.assert_close(unseen, own[2])


def weighted_loss(outputs, labels, num_items_in_batch=None):
    return torch.nn.functional.cross_entropy(outputs.logits, labels, weight=torch.tensor([1.0, 3.0]))


def weighted(base, signature):
    class Older(base):
        def compute_loss(self, model, inputs, return_outputs=False):
            labels = inputs.pop("labels")
            outputs = model(**inputs)
            return (weighted_loss(outputs, labels), outputs) if return_outputs else weighted_loss(outputs, labels)

    class Newer(base):
        def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
            outputs = model(inputs.input_ids, inputs.attention_mask)
            loss = weighted_loss(outputs, inputs.get("labels"))
            return (loss, outputs) if return_outputs else loss

    return {"older": Older, "newer": Newer, "function": base}[signature]


@pytest.mark.parametrize("signature", ["older", "newer", "function"])
def test_a_loss_of_ones_own_trains_on_the_corrected_labels(build, signature):
    args, data = build(ConsensusTrainer, {"head_start": False, "max_steps": 20}).args, noisy_dataset(400)
    parts = {"compute_loss_func": weighted_loss} if signature == "function" else {}
    ours = build(weighted(ConsensusTrainer, signature), args=args, train_dataset=data, **parts)
    ours.train()
    corrected = ours.audit.probabilities.argmax(axis=1)
    assert (corrected != ours.audit.given).sum() > 20
    mended = data.remove_columns("label").add_column("label", corrected)
    stock = build(weighted(Trainer, "newer"), args=args, train_dataset=mended)
    stock.train()
    torch.testing.assert_close(weights_of(ours.model), weights_of(stock.model))
    assert ours.evaluate(data)["eval_loss"] == pytest.approx(stock.evaluate(data)["eval_loss"])


def test_a_loss_of_ones_own_survives_a_batch_without_labels(build):
    data = noisy_dataset().map(lambda row, n: {"label": -1 if n < 9 else row["label"]}, with_indices=True)
    args = build(ConsensusTrainer, {"train_sampling_strategy": "sequential"}).args
    trainer = build(weighted(ConsensusTrainer, "older"), args=args, train_dataset=data)
    assert trainer.train().training_loss > 0
    assert weights_of(trainer.model).isfinite().all()


def test_it_says_what_it_changed_and_saves_the_audit_where_no_push_takes_it(build, tmp_path, caplog, monkeypatch):
    trainer = build(ConsensusTrainer)
    trainer.train()
    [record] = [record for record in caplog.records if record.name.startswith("hf_lld")]
    changed = (trainer.audit.probabilities.argmax(axis=1) != noisy_dataset()["label"][:]).sum()
    assert record.levelname == "WARNING" and "\n" not in record.message
    assert trainer.audit.summary["headline"] in record.message
    assert f"Training corrects {changed} labels. See {tmp_path}/out/_audit/report.html" in record.message
    assert (tmp_path / "out/_audit/issues.csv").is_file()

    pushes = []
    monkeypatch.setattr(
        "transformers.trainer.hf_api", lambda: SimpleNamespace(upload_folder=lambda **o: pushes.append(o))
    )
    trainer.hub_model_id = "tester/model"
    trainer.push_to_hub()
    files = [file.relative_to(tmp_path / "out").as_posix() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    pushed = set(filter_repo_objects(files, ignore_patterns=pushes[0]["ignore_patterns"]))
    assert "model.safetensors" in pushed
    assert {name for name in files if name.startswith("_audit")} == set(files) - pushed


def test_an_earlier_audit_is_replaced_unless_someone_has_worked_on_it(build, tmp_path):
    for _ in range(2):
        build(ConsensusTrainer).train()
    assert [folder.name for folder in (tmp_path / "out").iterdir()] == ["_audit"]
    issues = tmp_path / "out/_audit/issues.csv"
    issues.write_text("my notes")
    os.utime(issues, (0, issues.stat().st_mtime + 1))
    build(ConsensusTrainer).train()
    assert issues.read_text() == "my notes"
    assert (tmp_path / "out/_audit-2/issues.csv").is_file()


def test_sentence_pairs_reach_the_audit_as_two_columns(build):
    first, labels = topic_texts(64)
    data = Dataset.from_dict({**tiny_tokenizer()(first, first[::-1]), "label": labels})
    for dataset, names in [
        (data, ["text", "text_pair"]),
        (data.add_column("b", first[::-1]).add_column("a", first), "ab"),
    ]:
        trainer = build(ConsensusTrainer, train_dataset=dataset)
        trainer.train()
        assert list(trainer.audit.data.columns.items()) == list(zip(names, [first, first[::-1]], strict=True))


@pytest.mark.parametrize("flag", ["is_fsdp_enabled", "is_deepspeed_enabled"])
def test_the_head_start_leaves_weights_that_accelerate_has_sharded(build, flag):
    trainer = build(ConsensusTrainer)
    setattr(trainer, flag, True)
    trainer._begin(trainer.get_train_dataloader())
    assert torch.equal(weights_of(trainer.model), weights_of(tiny_bert()))
    setattr(trainer, flag, False)
    trainer._begin(trainer.get_train_dataloader())
    assert not torch.equal(weights_of(trainer.model), weights_of(tiny_bert()))


def test_a_retry_with_a_smaller_batch_does_not_start_the_head_again(build):
    def run_out_of_memory(_model, _args, inputs):
        if len(inputs["input_ids"]) > 8:
            raise RuntimeError("CUDA out of memory.")

    frozen = {"max_steps": 1, "learning_rate": 0.0}
    once = build(ConsensusTrainer, frozen)
    retried = build(ConsensusTrainer, frozen | {"auto_find_batch_size": True, "per_device_train_batch_size": 10})
    retried.model.register_forward_pre_hook(run_out_of_memory, with_kwargs=True)
    once.train()
    retried.train()
    assert retried.state.train_batch_size == 8
    assert torch.equal(weights_of(retried.model), weights_of(once.model))


@pytest.mark.parametrize("place", ["trainer", "config"])
def test_a_column_of_the_training_set_is_a_second_opinion(build, place):
    truth = topic_texts(400)[1]
    data, option = noisy_dataset(400).add_column("llm", [None, *truth[1:].tolist()]), {"second_opinion": "llm"}
    trainer = build(
        ConsensusTrainer,
        option if place == "config" else {},
        train_dataset=data,
        **(option if place == "trainer" else {}),
    )
    trainer.train()
    assert trainer.audit.summary["second_opinion"]["answered_rows"] == 399
    assert np.mean(trainer.audit.suggested == truth) > 0.98
    with pytest.raises(InputError, match="no column 'llm'"):
        build(ConsensusTrainer, **option).train()
