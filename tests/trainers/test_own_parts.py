"""Scripts that bring their own loss, step, model or data."""

import numpy as np
import pytest
import torch
from datasets import Dataset
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import (
    BertForMaskedLM,
    BertForSequenceClassification,
    BertForTokenClassification,
    Trainer,
    default_data_collator,
)

from hf_lld import ConsensusTrainer, InputError, LLDTrainer
from tests.list_mistakes import entity_model, entity_parts, tag_dataset, tag_model
from tests.tiny import flipped, noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts, weights_of

IN_ORDER = {"train_sampling_strategy": "sequential"}
COLD = {"head_start": False}


def trained(trainer):
    trainer.train()
    return weights_of(trainer.model)


def first_rows_unlabelled(data, rows, column="label", blank=-1):
    return data.map(lambda row, n: {column: blank if n < rows else row[column]}, with_indices=True)


def summed_loss(outputs, labels, num_items_in_batch):
    return cross_entropy(outputs.logits, labels, reduction="sum") / num_items_in_batch


class OwnLoss(ConsensusTrainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        return model(**inputs).loss


def with_own_step(base, prepares=True):
    class OwnStep(base):
        def training_step(self, model, inputs, num_items_in_batch=None):
            model.train()
            loss = model(**(self._prepare_inputs(inputs) if prepares else inputs)).loss
            self.accelerator.backward(loss)
            return loss.detach()

    return OwnStep


def test_an_own_step_or_an_assigned_loss_trains_on_the_corrected_labels(build):
    args = build(ConsensusTrainer, COLD).args
    assigned = build(ConsensusTrainer, COLD)
    assigned.compute_loss = lambda model, inputs, **_: model(**inputs).loss
    corrected = trained(build(OwnLoss, args=args))
    assert not torch.allclose(corrected, trained(build(Trainer)))
    assert torch.equal(trained(assigned), corrected)
    assert torch.equal(trained(build(with_own_step(ConsensusTrainer), args=args)), corrected)


def test_a_step_that_bypasses_the_method_is_refused(build):
    with pytest.raises(InputError, match="_prepare_inputs"):
        build(with_own_step(ConsensusTrainer, prepares=False), args=build(ConsensusTrainer).args).train()
    with pytest.raises(InputError, match="LLD term"):
        build(with_own_step(LLDTrainer)).train()


def test_a_sum_over_the_item_count_is_the_mean_of_the_updates_labelled_rows(build):
    class Summed(ConsensusTrainer):
        def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
            outputs = model(**inputs)
            loss = summed_loss(outputs, inputs["labels"], num_items_in_batch)
            return (loss, outputs) if return_outputs else loss

    data = first_rows_unlabelled(noisy_dataset(), 3)
    halves = build(ConsensusTrainer, IN_ORDER | {"gradient_accumulation_steps": 2}).args
    whole = build(ConsensusTrainer, IN_ORDER | {"per_device_train_batch_size": 16}).args
    expected = trained(build(OwnLoss, args=whole, train_dataset=data))
    subclass = build(Summed, args=halves, train_dataset=data)
    function = build(ConsensusTrainer, args=halves, train_dataset=data, compute_loss_func=summed_loss)
    torch.testing.assert_close(trained(subclass), expected)
    torch.testing.assert_close(trained(function), expected)
    stock = build(Trainer, model=subclass.model).evaluate(noisy_dataset(16))
    assert subclass.evaluate(noisy_dataset(16))["eval_loss"] == pytest.approx(stock["eval_loss"])


def test_an_own_loss_for_tags_learns_nothing_from_a_batch_without_labels(build):
    class Weighted(ConsensusTrainer):
        def compute_loss(self, model, inputs, return_outputs=False):
            labels = inputs.pop("labels")
            return binary_cross_entropy_with_logits(model(**inputs).logits, labels, pos_weight=torch.tensor(2.0))

    args = build(ConsensusTrainer, IN_ORDER | COLD | {"max_steps": 1}).args
    data = first_rows_unlabelled(tag_dataset(), 8, "labels", [-100.0] * 3)
    trainer = build(Weighted, args=args, model=tag_model(), train_dataset=data)
    assert torch.equal(trained(trainer), weights_of(tag_model()))


class NeedsLabels(BertForSequenceClassification):
    def forward(self, input_ids, attention_mask, labels):
        return super().forward(input_ids, attention_mask, labels=labels)


def test_a_model_that_needs_its_labels_trains_without_the_head_start(build, caplog):
    data = first_rows_unlabelled(noisy_dataset(), 8)
    own = build(ConsensusTrainer, IN_ORDER, model=tiny_bert(head=NeedsLabels), train_dataset=data)
    assert torch.equal(trained(own), trained(build(ConsensusTrainer, IN_ORDER | COLD, train_dataset=data)))
    assert "Skipping the head start" in caplog.text


def test_the_head_start_leaves_a_frozen_bias(build):
    model = tiny_bert()
    model.classifier.bias.requires_grad_(False)
    build(ConsensusTrainer, model=model).train()
    assert not model.classifier.bias.any()


def test_the_head_start_leaves_a_head_with_classes_that_the_rows_lack(build):
    trainer = build(ConsensusTrainer, {"learning_rate": 0.0}, model=tiny_bert(4))
    assert torch.equal(trained(trainer), weights_of(tiny_bert(4)))


def test_a_tagger_may_return_decoded_tags_in_place_of_logits(build):
    class Decoding(BertForTokenClassification):
        def forward(self, input_ids, attention_mask, labels=None):
            outputs = super().forward(input_ids, attention_mask, labels=labels)
            return outputs.loss, outputs.logits.argmax(dim=-1).tolist()

    own = build(ConsensusTrainer, **entity_parts(model=entity_model(head=Decoding)))
    expected = trained(build(OwnLoss, args=build(ConsensusTrainer, COLD).args, **entity_parts()))
    assert torch.equal(trained(own), expected)


@pytest.mark.parametrize("returned", [lambda out: {"loss": out.loss}, lambda out: (out.loss, out.logits[:, 0])])
def test_a_model_without_logits_keeps_its_loss_but_gets_no_pair_term(build, returned):
    model = tiny_bert(name_or_path="")
    model.register_forward_hook(lambda _model, _inputs, outputs: returned(outputs))
    with pytest.raises(InputError, match="return them as 'logits'"):
        build(LLDTrainer, model=model).train()
    before = weights_of(model)
    assert not torch.equal(trained(build(ConsensusTrainer, model=model)), before)


def test_a_language_model_is_refused(build, trainer_class):
    rows = [{"input_ids": [2, 9, 3], "labels": [-100, 9, -100]}] * 8
    with pytest.raises(InputError, match="language model"):
        build(trainer_class, model=tiny_bert(head=BertForMaskedLM), train_dataset=rows).train()


def test_of_two_label_columns_the_collators_choice_is_audited(build):
    texts, truth = topic_texts(80)
    data = Dataset.from_dict({**tiny_tokenizer()(texts, padding=True), "label": truth, "labels": flipped(truth, 0.3)})
    trainer = build(ConsensusTrainer, train_dataset=data, data_collator=default_data_collator)
    trainer.train()
    assert trainer.audit.given.tolist() == default_data_collator(data.to_list())["labels"].tolist() != truth.tolist()


def test_labels_changed_in_place_are_audited_again(build):
    rows, truth = noisy_dataset().to_list(), topic_texts(160)[1]
    trainer = build(ConsensusTrainer, train_dataset=rows)
    trainer.train()
    for row, label in zip(rows, truth.tolist(), strict=True):
        row["label"] = label
    trainer.train()
    assert np.array_equal(trainer.audit.given, truth)


def test_a_stream_that_cannot_start_again_is_refused(build, trainer_class):
    class Once(torch.utils.data.IterableDataset):
        rows = iter(noisy_dataset().to_list())

        def __iter__(self):
            return self.rows

    with pytest.raises(InputError, match="only once"):
        build(trainer_class, train_dataset=Once()).train()


def test_unpadded_texts_are_not_blamed_on_the_labels(build):
    rows = list(noisy_dataset().with_format("torch"))
    with pytest.raises(RuntimeError, match="equal size"):
        build(ConsensusTrainer, train_dataset=rows, processing_class=None).train()


def test_the_card_follows_the_last_run_and_spares_one_that_is_the_users(build, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.modelcard.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modelcard.hf_api", lambda: pytest.fail("Saving asked the Hub."))
    scores = iter([{"early": 1}, {"late": 2}])
    settings = {"max_steps": 2, "eval_strategy": "steps", "eval_steps": 1, "learning_rate": 0.25}
    later = build(LLDTrainer, settings, eval_dataset=noisy_dataset(8), compute_metrics=lambda _: next(scores))
    for trainer in (build(LLDTrainer), later):
        trainer.train()
        trainer.save_model(tmp_path)
    card = tmp_path / "README.md"
    assert "learning_rate: 0.25" in card.read_text() and "Late: 2" in card.read_text()
    card.write_text("My notes\n")
    later.save_model(tmp_path)
    assert card.read_text().startswith("My notes\n\n## Training on noisy labels")
