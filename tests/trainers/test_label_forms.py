"""Classes that a script writes as probabilities, as one-hot lists or for one logit, and loaders of its own."""

import numpy as np
import pytest
import torch
from datasets import Dataset
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import BertForSequenceClassification, Trainer

from hf_lld import ConsensusTrainer, InputError, LLDTrainer, audit_labels
from hf_lld.audit.api import audit_again
from tests.tiny import flipped, tiny_bert, tiny_tokenizer, topic_texts, weights_of

ROWS = 400
COLD = {"head_start": False}
ONE_STEP = {"per_device_train_batch_size": ROWS, "max_steps": 1, "train_sampling_strategy": "sequential", **COLD}
TEXTS, TRUTH = topic_texts(ROWS, classes=3)
NOISY = flipped(TRUTH, 0.2)
BINARY_TEXTS, BINARY_TRUTH = topic_texts(ROWS)
BINARY_NOISY = flipped(BINARY_TRUTH, 0.2)


def rows(labels, texts=TEXTS):
    return Dataset.from_dict({**tiny_tokenizer()(texts[: len(labels)]), "labels": np.asarray(labels).tolist()})


def soft(labels):
    return 0.7 * np.eye(3)[labels] + 0.3 * np.random.default_rng(0).dirichlet(np.ones(3), len(labels))


def trained(trainer):
    trainer.train()
    return weights_of(trainer.model)


def with_loss(base, loss_of, handed=None):
    class Own(base):
        def compute_loss(self, model, inputs, return_outputs=False, **_):
            labels = inputs.pop("labels")
            if handed is not None:
                handed.append(labels)
            outputs = model(**inputs)
            loss = loss_of(outputs.logits, labels)
            return (loss, outputs) if return_outputs else loss

    return Own


def one_logit_loss(logits, labels):
    return binary_cross_entropy_with_logits(logits.reshape(-1), labels.float().reshape(-1))


@pytest.mark.parametrize("problem_type", [None, "multi_label_classification"])
@pytest.mark.parametrize("dtype", [float, int])
def test_one_hot_labels_are_audited_as_class_ids_are(build, problem_type, dtype):
    by_id = build(ConsensusTrainer, model=tiny_bert(3), train_dataset=rows(NOISY))
    dataset = rows(np.eye(3, dtype=dtype)[NOISY])
    one_hot = build(ConsensusTrainer, model=tiny_bert(3, problem_type=problem_type), train_dataset=dataset)
    by_id.train()
    one_hot.train()
    assert by_id.audit.flagged.sum() > 50
    np.testing.assert_array_equal(one_hot.audit.probabilities, by_id.audit.probabilities)


@pytest.mark.parametrize("problem_type", [None, "single_label_classification"])
def test_a_row_left_alone_keeps_its_soft_target_and_a_corrected_one_is_certain(build, problem_type):
    handed = []
    args = build(ConsensusTrainer, ONE_STEP).args
    model = tiny_bert(3, problem_type=problem_type)
    trainer = build(
        with_loss(ConsensusTrainer, cross_entropy, handed), args=args, model=model, train_dataset=rows(soft(NOISY))
    )
    trainer.train()
    corrected = trainer.audit.probabilities.argmax(axis=1)
    is_changed = corrected != NOISY
    assert is_changed.sum() > 50
    np.testing.assert_allclose(handed[0][~is_changed], soft(NOISY)[~is_changed], rtol=1e-6)
    np.testing.assert_array_equal(handed[0][is_changed], np.eye(3)[corrected[is_changed]])


@pytest.mark.parametrize(
    ("outputs", "dataset", "loss_of"),
    [
        (3, rows(soft(TRUTH)), None),
        (3, rows(soft(TRUTH)), cross_entropy),
        (1, rows(BINARY_TRUTH, BINARY_TEXTS), one_logit_loss),
        (1, rows(BINARY_TRUTH[:, None].astype(float), BINARY_TEXTS), one_logit_loss),
        (1, rows(BINARY_TRUTH.astype(float), BINARY_TEXTS), None),
    ],
    ids=["soft", "soft, own loss", "one logit", "one logit, float lists", "one score"],
)
def test_on_right_labels_and_without_a_head_start_the_weights_are_the_stock_trainers(build, outputs, dataset, loss_of):
    args = build(ConsensusTrainer, COLD).args
    classes = [base if loss_of is None else with_loss(base, loss_of) for base in (Trainer, ConsensusTrainer)]
    stock, ours = (build(each, args=args, model=tiny_bert(outputs), train_dataset=dataset) for each in classes)
    assert torch.equal(trained(ours), trained(stock))


def test_one_row_with_two_tags_or_an_audit_of_tags_makes_them_tags(build):
    labels = np.eye(3)[NOISY]
    # As in `hf-lld train`, where the only row with two tags may be held out.
    of_all_rows = audit_labels(
        [*TEXTS, "w1"], [*([f"tag {label}"] for label in NOISY), ["tag 0", "tag 1"]], encoder=None
    )
    by_audit = audit_again(of_all_rows, np.arange(ROWS))
    assert by_audit.data.task.name == "multi_label"
    build(ConsensusTrainer, model=tiny_bert(3), train_dataset=rows(labels), audit=by_audit).train()
    labels[-1] = [1, 1, 0]
    trainer = build(ConsensusTrainer, model=tiny_bert(3), train_dataset=rows(labels))
    trainer.train()
    assert trainer.audit.data.task.name == "multi_label"


def test_soft_rows_without_a_label_are_set_aside_and_the_pair_term_takes_the_rest(build, caplog):
    labels = soft(NOISY)
    labels[:9] = -100
    trainer = build(
        LLDTrainer, {"train_sampling_strategy": "sequential"}, model=tiny_bert(3), train_dataset=rows(labels)
    )
    assert trained(trainer).isfinite().all()
    assert f"Set aside 9 of {ROWS}" in caplog.text
    assert [log["loss"] > 0 for log in trainer.state.log_history[:2]] == [False, True]


@pytest.mark.parametrize("loss_of", [one_logit_loss, None], ids=["logit", "score"])
def test_a_model_with_one_output_gets_corrected_labels_and_a_head_start(build, loss_of):
    trainer_class = ConsensusTrainer if loss_of is None else with_loss(ConsensusTrainer, loss_of)
    scores = []
    for head_start in (False, True):
        args = build(ConsensusTrainer, {"learning_rate": 0.0, "max_steps": 1, "head_start": head_start}).args
        parts = {
            "train_dataset": rows(BINARY_NOISY, BINARY_TEXTS),
            "eval_dataset": rows(BINARY_TRUTH * 1.0, BINARY_TEXTS),
        }
        trainer = build(trainer_class, args=args, model=tiny_bert(1), **parts)
        trainer.train()
        scores.append(trainer.evaluate()["eval_audited_accuracy"])
    assert np.mean(trainer.audit.suggested == BINARY_TRUTH) > 0.93
    assert scores[1] > scores[0] + 0.1


@pytest.mark.parametrize("dtype", [float, int])
def test_a_head_of_ones_own_may_have_one_logit_though_its_config_says_two(build, dtype):
    class OneLogit(BertForSequenceClassification):
        def __init__(self, config):
            super().__init__(config)
            self.classifier = torch.nn.Linear(16, 1)
            self.seen = []

        def forward(self, input_ids, attention_mask, labels=None):
            logits = super().forward(input_ids, attention_mask).logits
            if labels is None:
                return {"logits": logits}
            self.seen += labels.tolist()
            return {"loss": one_logit_loss(logits, labels), "logits": logits}

    model = tiny_bert(head=OneLogit)
    dataset = rows(BINARY_NOISY.astype(dtype), BINARY_TEXTS)
    build(ConsensusTrainer, ONE_STEP | {"head_start": True}, model=model, train_dataset=dataset).train()
    assert type(model.seen[0]) is dtype
    assert np.mean(model.seen == BINARY_TRUTH) > 0.93


def test_the_pair_term_of_one_logit_is_that_of_two(build):
    two = tiny_bert()
    one = tiny_bert(1)
    one.bert.load_state_dict(two.bert.state_dict())
    one.classifier.weight.data = two.classifier.weight.data[1:] - two.classifier.weight.data[:1]
    terms = []
    for model, loss_of in [(one, one_logit_loss), (two, cross_entropy)]:
        parts = {"compute_loss_func": lambda out, labels, loss_of=loss_of, **_: loss_of(out.logits, labels)}
        trainer = build(LLDTrainer, {"max_steps": 1}, model=model, **parts)
        trainer.train()
        terms.append(trainer.state.log_history[0]["pair_loss"])
    assert terms[0] == pytest.approx(terms[1], rel=1e-4)
    assert terms[0] > 0


@pytest.mark.parametrize("labels", [[0.0, 1.0, 0.5, 1.0], [0, 1, 2, 3]])
def test_one_output_with_other_labels_is_regression(build, trainer_class, labels):
    with pytest.raises(InputError, match="regression"):
        build(trainer_class, model=tiny_bert(1), train_dataset=rows(labels)).train()


def tokenize(examples):
    batch = tiny_tokenizer()([example["text"] for example in examples], padding=True, return_tensors="pt")
    return {**batch, "labels": torch.tensor([example["label"] for example in examples])}


def test_a_subclass_whose_own_loaders_tokenize_trains_as_on_tokenized_rows(build):
    class OwnLoaders(ConsensusTrainer):
        def get_train_dataloader(self):
            return torch.utils.data.DataLoader(self.train_dataset, 8, collate_fn=tokenize)

        def get_eval_dataloader(self, eval_dataset=None):
            return torch.utils.data.DataLoader(self.eval_dataset, 8, collate_fn=tokenize)

    raw = Dataset.from_dict({"text": TEXTS, "label": NOISY})
    parts = {"train_dataset": rows(NOISY), "eval_dataset": rows(NOISY[:60])}
    usual = build(ConsensusTrainer, {"train_sampling_strategy": "sequential"}, model=tiny_bert(3), **parts)
    own = build(OwnLoaders, args=usual.args, model=tiny_bert(3), train_dataset=raw, eval_dataset=raw.select(range(60)))
    torch.testing.assert_close(trained(own), trained(usual))
    assert own.evaluate()["eval_audited_accuracy"] == usual.evaluate()["eval_audited_accuracy"]


@pytest.mark.parametrize("convert", [lambda data: data, Dataset.to_list], ids=["table", "list"])
def test_a_loader_that_we_cannot_follow_is_told_what_to_change(build, convert):
    class Wrapped(ConsensusTrainer):
        def get_train_dataloader(self):
            return torch.utils.data.DataLoader(list(self.train_dataset)[::2], 8, collate_fn=tokenize)

    raw = convert(Dataset.from_dict({"text": TEXTS, "label": NOISY}))
    with pytest.raises(InputError, match="as data_collator, with remove_unused_columns=False"):
        build(Wrapped, args=build(ConsensusTrainer).args, model=tiny_bert(3), train_dataset=raw).train()
