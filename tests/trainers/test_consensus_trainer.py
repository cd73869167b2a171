import numpy as np
import pytest
import torch
from datasets import Dataset
from transformers import DataCollatorWithPadding, Trainer

from hf_lld.audit.auditing import audit_labels
from hf_lld.errors import InputError
from hf_lld.trainers.consensus_trainer import ConsensusTrainer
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
    data = noisy_dataset()
    trainer = build(ConsensusTrainer, {"final_audit_weight": 0.0})
    trainer.state.global_step = trainer.state.max_steps = 10
    batch = trainer.data_collator(data.to_list()[:8])
    trainer.compute_loss(trainer.model.train(), batch).backward()

    model = tiny_bert()
    given = model(**batch).logits.softmax(dim=-1) @ torch.tensor(trainer.audit.channel).float()
    torch.nn.functional.nll_loss(given.log(), batch["labels"]).backward()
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
    cold, warm = (build(ConsensusTrainer, frozen | {"head_start": choice}) for choice in (False, True))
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
    given, own = build(ConsensusTrainer, audit=audit), build(ConsensusTrainer)
    given.train()
    own.train()
    torch.testing.assert_close(weights_of(given.model), weights_of(own.model))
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


def test_replacing_the_models_own_loss_is_announced(build, caplog):
    build(ConsensusTrainer, {"label_smoothing_factor": 0.2}).train()
    assert "loss of its own" not in caplog.text
    model = tiny_bert()
    model.register_forward_hook(lambda _model, _inputs, outputs: outputs.__setitem__("loss", 2 * outputs.loss))
    build(ConsensusTrainer, {"head_start": False}, model=model).train()
    assert caplog.text.count("loss of its own") == 1


def test_the_head_starts_from_both_classes_when_they_alternate(build):
    rows = [{"input_ids": [2, 4 + row % 2, 3], "label": row % 2} for row in range(1280)]
    batches = build(ConsensusTrainer, train_dataset=rows)._training_batches(640, limit=640)
    assert next(batches)["labels"].float().mean().item() == pytest.approx(0.5, abs=0.05)
