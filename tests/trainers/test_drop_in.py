"""What an existing `Trainer` script may do. Both trainers must pass all of it."""

import contextlib
import copy
import itertools
import json
import random

import numpy as np
import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    GPT2Config,
    GPT2ForSequenceClassification,
    Trainer,
    TrainingArguments,
    default_data_collator,
)

from hf_lld.errors import InputError
from tests.tiny import flipped, noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts, weights_of

IN_ORDER = {"train_sampling_strategy": "sequential"}


def trained(trainer):
    trainer.train()
    return weights_of(trainer.model)


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


def summed_loss(outputs, labels, num_items_in_batch):
    return torch.nn.functional.cross_entropy(outputs.logits, labels, reduction="sum") / num_items_in_batch


class TorchRows(torch.utils.data.Dataset):
    def __init__(self, rows):
        self.rows = rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, position):
        return {**self.rows[position], "note": "not for the model"}


class TorchStream(torch.utils.data.IterableDataset):
    def __init__(self, rows, endless=False):
        self.rows, self.endless = rows, endless

    def __iter__(self):
        return itertools.cycle(self.rows) if self.endless else iter(self.rows)


def test_stock_arguments_work_and_are_left_as_they_were(build, trainer_class, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_lld.audit.evidence.evidence.embed_texts", lambda texts, *_: np.eye(len(texts), 4))
    args = TrainingArguments(tmp_path, max_steps=2, use_cpu=True, dataloader_pin_memory=False)
    args.extra = "kept"
    trainer = trainer_class(tiny_bert(), args, DataCollatorWithPadding(tiny_tokenizer()), noisy_dataset())
    assert isinstance(trainer, Trainer)
    assert not torch.equal(trained(trainer), weights_of(tiny_bert()))
    assert trainer.args.extra == "kept"
    assert "guidance_weight" in json.loads(trainer.args.to_json_string())
    assert type(args) is TrainingArguments
    assert not hasattr(args, "guidance_weight")


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.to_list(),
        lambda data: TorchRows(data.to_list()),
        lambda data: TorchStream(data.to_list()),
        lambda data: data.to_iterable_dataset(),
        lambda data: data.with_format("torch"),
        lambda data: data.with_transform(dict),
        lambda data: data.rename_column("label", "labels"),
        lambda data: data.select(range(159, -1, -1)).select(range(159, -1, -1)),
    ],
    ids=["list", "torch", "torch stream", "stream", "formatted", "transformed", "labels", "selected"],
)
def test_every_kind_of_dataset_trains_alike(build, trainer_class, convert):
    expected = trained(build(trainer_class, IN_ORDER))
    found = trained(build(trainer_class, IN_ORDER, train_dataset=convert(noisy_dataset())))
    torch.testing.assert_close(found, expected)


def test_an_endless_stream_is_read_only_in_part(build, trainer_class):
    trainer = build(trainer_class, train_dataset=TorchStream(noisy_dataset().to_list(), endless=True))
    assert trainer.train().global_step == 4


def test_padding_and_collators_do_not_change_the_result(build, trainer_class):
    tokenizer, (texts, labels) = tiny_tokenizer(), topic_texts(160)
    labels = flipped(labels, 0.25)

    def tokenize_late(rows):
        batch = tokenizer([row["words"] for row in rows], padding=True, return_tensors="pt")
        return {**batch, "labels": torch.tensor([row["kind"] for row in rows])}

    expected = trained(build(trainer_class))
    padded = Dataset.from_dict({**tokenizer(texts, padding="max_length"), "label": labels})
    found = trained(build(trainer_class, train_dataset=padded, data_collator=default_data_collator))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
    raw = Dataset.from_dict({"words": texts, "kind": labels})
    trainer = build(trainer_class, {"remove_unused_columns": False}, train_dataset=raw, data_collator=tokenize_late)
    torch.testing.assert_close(trained(trainer), expected)


def test_sentence_pairs_without_a_tokenizer(build, trainer_class):
    texts, labels = topic_texts(64)
    pairs = tiny_tokenizer()(texts, texts[::-1], padding="max_length", return_token_type_ids=True)
    trainer = build(trainer_class, train_dataset=Dataset.from_dict({**pairs, "label": labels}), processing_class=None)
    assert not torch.equal(trained(trainer), weights_of(tiny_bert()))


def test_a_decoder_with_a_head_on_every_token(build, trainer_class):
    config = GPT2Config(vocab_size=64, n_positions=32, n_embd=8, n_layer=1, n_head=1, pad_token_id=0)
    model = GPT2ForSequenceClassification(config)
    before = weights_of(model)
    assert not torch.equal(trained(build(trainer_class, model=model)), before)


@pytest.mark.parametrize("extra", ["nothing", "smoothing", "loss function"])
def test_without_noise_or_pair_term_the_weights_are_the_stock_trainers(build, trainer_class, extra):
    settings = {"label_smoothing_factor": 0.1} if extra == "smoothing" else {}
    parts = {"compute_loss_func": summed_loss} if extra == "loss function" else {}
    parts["train_dataset"] = noisy_dataset(rate=0)
    stock = trained(build(Trainer, settings, model=tiny_bert(dropout=0.1), **parts))
    settings["guidance_weight"] = 0
    is_lld = trainer_class.__name__ == "LLDTrainer"
    settings |= {} if is_lld else {"head_start": False}
    ours = trained(build(trainer_class, settings, model=tiny_bert(dropout=0.1), **parts))
    torch.testing.assert_close(ours, stock, atol=0 if is_lld else 1e-4, rtol=0)


@pytest.mark.parametrize("extra", ["nothing", "smoothing", "loss function"])
def test_accumulating_copies_of_a_batch_changes_nothing(build, trainer_class, extra):
    settings = {**IN_ORDER, "max_steps": 2, "guidance_weight": 1.0, "guidance_reduction": "sum"}
    settings |= {"label_smoothing_factor": 0.1} if extra == "smoothing" else {}
    settings |= {} if trainer_class.__name__ == "LLDTrainer" else {"head_start": False}
    parts = {"compute_loss_func": summed_loss} if extra == "loss function" else {}
    once = build(trainer_class, settings, **parts)
    thrice = build(trainer_class, {**settings, "gradient_accumulation_steps": 3}, **parts)
    # Both are fitted on the same rows; only the order in which batches come differs.
    thrice._get_train_sampler = lambda *_: [*range(8)] * 3 + [*range(8, 16)] * 3
    torch.testing.assert_close(trained(thrice), trained(once))
    for name in ("loss", "cross_entropy", "pair_loss"):
        assert logged(thrice, name) == pytest.approx(logged(once, name), rel=1e-4)
        assert min(logged(once, name)) > 0


def test_a_resumed_run_equals_an_unbroken_one(build, trainer_class, tmp_path):
    settings = {
        "max_steps": 7,
        "save_strategy": "steps",
        "save_steps": 3,
        "optim": "adamw_torch",
        "learning_rate": 0.01,
    }
    unbroken = trained(build(trainer_class, settings, model=tiny_bert(dropout=0.1)))
    resumed = build(trainer_class, settings, model=tiny_bert(dropout=0.1))
    resumed.train(resume_from_checkpoint=str(tmp_path / "out" / "checkpoint-3"))
    assert torch.equal(weights_of(resumed.model), unbroken)


def test_model_init_starts_each_run_afresh(build, trainer_class):
    trainer = build(trainer_class, IN_ORDER, model_init=lambda: tiny_bert())
    first = trained(trainer)
    assert torch.equal(trained(trainer), first)
    torch.testing.assert_close(first, trained(build(trainer_class, IN_ORDER)))


def test_lora_moves_only_adapters_and_the_head(build, trainer_class):
    model = get_peft_model(tiny_bert(), LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["query", "value"]))
    before = copy.deepcopy(model.state_dict())
    build(trainer_class, model=model).train()
    moved = {name for name, value in model.state_dict().items() if not torch.equal(value, before[name])}
    assert any("lora_B" in name for name in moved)
    assert all("lora_" in name or "modules_to_save" in name for name in moved)


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(
    "settings",
    [
        {"bf16": True},
        pytest.param({"use_cpu": False}, marks=needs_gpu),
        pytest.param({"use_cpu": False, "bf16": True}, marks=needs_gpu),
        pytest.param({"use_cpu": False, "fp16": True}, marks=needs_gpu),
    ],
    ids=["cpu bf16", "cuda", "cuda bf16", "cuda fp16"],
)
def test_other_devices_and_precisions_give_nearly_the_same_loss(build, trainer_class, settings):
    losses = []
    for extra in (settings, {}):
        trainer = build(trainer_class, {"guidance_weight": 1.0, "max_steps": 1, **extra})
        losses.append(trainer.train().training_loss)
    assert losses[0] == pytest.approx(losses[1], abs=0.05)


def test_evaluation_is_plain_and_prediction_needs_no_labels(build, trainer_class):
    data = noisy_dataset(24)
    trainer = build(trainer_class, {"guidance_weight": 5.0})
    trainer.train()
    logits = trainer.predict(data.remove_columns("label")).predictions
    plain = torch.nn.functional.cross_entropy(torch.tensor(logits), torch.tensor(data["label"][:]))
    assert trainer.evaluate(data)["eval_loss"] == pytest.approx(plain.item(), abs=1e-5)
    hidden = data.remove_columns("label").add_column("label", [-1] * 24)
    np.testing.assert_array_equal(trainer.predict(hidden).predictions, logits)


def test_unlabelled_rows_are_set_aside_and_counted(build, trainer_class, caplog):
    rows = noisy_dataset().to_list()
    rows[:8] = [{**row, "label": -100} for row in rows[:8]]
    rows[9] = {**rows[9], "label": -1}
    trainer = build(trainer_class, {**IN_ORDER, "guidance_weight": 1.0}, train_dataset=Dataset.from_list(rows))
    assert trained(trainer).isfinite().all()
    assert logged(trainer, "loss")[0] == 0
    assert "Set aside 9 of 160" in caplog.text


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 2, 1], "row 2 has label 2, and the model has 2 outputs"),
        ([1, 1, 1, -100], "two classes or more"),
        ([-1, -1, -1, -1], "no labelled rows"),
        ([0.5, 1.0, 0.0, 1.0], "regression is not supported"),
        ([[0, 1], [1], [1, 0], [0, 0]], "differ in length"),
        (["yes", "no", "yes", "no"], "must be class ids"),
        ([0, 1, None, 1], "-100 for a row that has none"),
        (None, "no labels"),
    ],
)
def test_bad_labels_are_refused_before_training(build, trainer_class, labels, message):
    data = noisy_dataset(4).remove_columns("label")
    trainer = build(trainer_class, train_dataset=data if labels is None else data.add_column("label", labels))
    with pytest.raises(InputError, match=message):
        trainer.train()
    assert trainer.state.global_step == 0


def test_regression_is_refused(build, trainer_class):
    with pytest.raises(InputError, match="regression"):
        build(trainer_class, model=tiny_bert(problem_type="regression"))


def test_the_first_look_at_the_data_draws_no_random_numbers(build, trainer_class):
    pad = DataCollatorWithPadding(tiny_tokenizer())
    trainer = build(trainer_class, data_collator=lambda rows: pad(random.sample(rows, len(rows))))
    state = random.getstate()
    trainer._ensure_fitted()
    assert random.getstate() == state


def test_a_saved_model_has_a_card_and_loads_without_us(build, trainer_class, tmp_path):
    trainer = build(trainer_class)
    weights = trained(trainer)
    trainer.save_model(tmp_path / "saved")
    card = (tmp_path / "saved" / "README.md").read_text()
    assert trainer_class.__name__ in card
    assert ("guidance_reading: `masked`" in card) == (trainer.args.guidance_weight > 0)
    assert torch.equal(weights_of(AutoModelForSequenceClassification.from_pretrained(tmp_path / "saved")), weights)


@pytest.mark.hub
def test_the_best_checkpoint_of_bert_base_reloads_whole(build, trainer_class, hub_model, tmp_path):
    """Its published weights use old LayerNorm names, which the stock Trainer saves and then fails to read."""
    name = hub_model("google-bert/bert-base-uncased")
    model = AutoModelForSequenceClassification.from_pretrained(name, num_hidden_layers=1)
    settings = {
        "max_steps": 2,
        "save_only_model": True,
        "load_best_model_at_end": True,
        "metric_for_best_model": "early",
    }
    settings |= {"eval_strategy": "steps", "eval_steps": 1, "save_strategy": "steps", "save_steps": 1}
    scores = iter([2, 1])
    trainer = build(
        trainer_class,
        settings,
        model=model,
        processing_class=AutoTokenizer.from_pretrained(name),
        train_dataset=noisy_dataset(16),
        eval_dataset=noisy_dataset(2),
        compute_metrics=lambda _: {"early": next(scores)},
    )
    weights = trained(trainer)
    best, last = (
        AutoModelForSequenceClassification.from_pretrained(tmp_path / "out" / f"checkpoint-{n}") for n in (1, 2)
    )
    assert torch.equal(weights, weights_of(best))
    assert not torch.equal(best.bert.embeddings.LayerNorm.weight, last.bert.embeddings.LayerNorm.weight)


class BagOfWords(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scores = torch.nn.EmbeddingBag(64, 2, padding_idx=0)

    def forward(self, input_ids, attention_mask, labels):
        logits = self.scores(input_ids)
        return torch.nn.functional.cross_entropy(logits, labels), logits


@pytest.mark.parametrize("kind", ["plain module", "lora"])
def test_other_models_are_saved_with_one_section_on_the_method(build, trainer_class, tmp_path, kind):
    lora = LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["query"])
    model = BagOfWords() if kind == "plain module" else get_peft_model(tiny_bert(name_or_path=""), lora)
    trainer = build(trainer_class, model=model)
    trainer.train()
    trainer.save_model(str(tmp_path))
    trainer.save_model(str(tmp_path))
    assert (tmp_path / "README.md").read_text().count("## Training on noisy labels") == 1


def test_a_subclass_cannot_turn_the_pair_term_off_unnoticed(build, trainer_class):
    class Weighted(trainer_class):
        def compute_loss(self, model, inputs, **_):
            return model(**inputs).loss

    with pytest.raises(InputError, match="compute_loss_func"):
        build(Weighted, args=build(trainer_class, {"guidance_weight": 1.0}).args).train()


def test_settings_changed_between_runs_take_effect(build, trainer_class):
    changes = {"guidance_weight": 2.0, "guidance_reading": "zeroed"}
    trainer = build(trainer_class, model_init=lambda: tiny_bert())
    trainer.train()
    vars(trainer.args).update(changes)
    assert torch.equal(trained(trainer), trained(build(trainer_class, changes, model_init=lambda: tiny_bert())))


def test_a_subclass_that_calls_our_loss_trains_as_we_do(build, trainer_class):
    class Passing(trainer_class):
        def compute_loss(self, model, inputs, return_outputs=False):
            return super().compute_loss(model, inputs, return_outputs)

    ours = build(trainer_class, {"guidance_weight": 1.0})
    assert torch.equal(trained(build(Passing, args=ours.args)), trained(ours))


class FirstTokens(torch.nn.Module):
    """Unlike BERT, it never looks at a value itself."""

    def __init__(self):
        super().__init__()
        self.scores = torch.nn.Linear(4, 2)

    def forward(self, input_ids, attention_mask, labels):
        logits = self.scores(input_ids[:, :4] / 64)
        return torch.nn.functional.cross_entropy(logits, labels), logits


def test_a_step_reads_nothing_back_from_the_device(build, trainer_class, monkeypatch):
    """A tensor on the meta device has no values, so any copy to the host, or test of one, raises."""
    data = noisy_dataset().map(lambda row, n: {"label": -100 if n == 3 else row["label"]}, with_indices=True)
    settings = {"guidance_weight": 1.0, "max_steps": 6}
    trainer = build(trainer_class, settings, model=FirstTokens(), train_dataset=data)
    trainer.train()
    trainer.is_in_train = True
    monkeypatch.setattr(type(trainer.args), "device", torch.device("meta"))
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())
    loss = trainer.training_step(trainer.model.to("meta"), trainer.data_collator(data.to_list()[:8]))
    assert loss.is_meta and trainer.model.scores.weight.grad.is_meta


@pytest.mark.parametrize("convert", [lambda data: data, Dataset.to_iterable_dataset], ids=["table", "stream"])
def test_the_loader_leaves_training_batches_on_the_host(build, trainer_class, convert):
    trainer = build(trainer_class, train_dataset=convert(noisy_dataset()))
    trainer.train()
    assert trainer.callback_handler.train_dataloader.device is None
    assert trainer.get_train_dataloader().device == trainer.args.device


@needs_gpu
def test_a_step_never_waits_for_the_gpu(build, trainer_class):
    model = FirstTokens()
    trainer = build(trainer_class, {"guidance_weight": 1.0, "max_steps": 6, "use_cpu": False}, model=model)
    trainer.train()
    trainer.is_in_train = True
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.training_step(trainer.model, trainer.data_collator(noisy_dataset().to_list()[:8]))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.is_cuda and loss.isfinite()
