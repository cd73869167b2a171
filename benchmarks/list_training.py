"""F1 after fine-tuning on tags and on entities: one script, with the stock `Trainer` and with the one import."""

import tempfile
from functools import partial

import numpy as np
import torch
from datasets import Dataset
from scipy.special import expit
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    BertTokenizer,
    DataCollatorForTokenClassification,
    PrinterCallback,
    Trainer,
    TrainingArguments,
    set_seed,
)

from benchmarks.support.lists import entity_f1, entity_set, seed_count, tag_f1, tag_set, with_missing_tags
from benchmarks.support.runner import grid
from benchmarks.support.tables import spread, table
from hf_lld import ConsensusConfig, ConsensusTrainer, audit_labels

MODEL = "google/bert_uncased_L-2_H-128_A-2"
# Epochs and learning rate, for both trainers.
SCHEDULES = {"nlupp-banking": (12, 2e-3), "wikigold": (6, 1e-3), "wnut17": (4, 1e-3)}
MISSING_SHARE, REVIEWED_SENTENCES = 0.4, 100
CASES = {
    ("nlupp-banking", "missing"): "40% of tags missing",
    ("nlupp-banking", "clean"): "Clean",
    ("wikigold", "noisy"): "From gazetteers",
    ("wikigold", "reviewed"): "From gazetteers, 100 sentences reviewed",
    ("wikigold", "clean"): "Clean",
    ("wnut17", "clean"): "Clean",
}
TRAINERS = ("stock", "ours", "no_head_start")
PLANS = [
    plan
    for seed in (1, 2, 3)
    for dataset, labels in CASES
    for plan in grid(
        dataset=[dataset],
        labels=[labels],
        seed=[seed],
        trainer=TRAINERS[: 3 if labels in ("missing", "noisy") else 2],
    )
]


def run(dataset, labels, seed, trainer):
    epochs, rate = SCHEDULES[dataset]
    with tempfile.TemporaryDirectory() as folder:
        config = partial(ConsensusConfig, head_start=False) if trainer == "no_head_start" else TrainingArguments
        args = config(
            folder,
            num_train_epochs=epochs,
            learning_rate=rate,
            warmup_steps=0.1,
            per_device_train_batch_size=32,
            per_device_eval_batch_size=128,
            train_sampling_strategy="group_by_length",
            seed=seed,
            bf16=torch.cuda.is_available(),
            dataloader_pin_memory=False,
            save_strategy="no",
            disable_tqdm=True,
        )
        set_seed(seed)
        trainer_class = Trainer if trainer == "stock" else ConsensusTrainer
        if dataset == "nlupp-banking":
            return tag_script(trainer_class, MODEL, args, labels, tag_set(dataset), tag_set(dataset, "test"))
        return entity_script(trainer_class, MODEL, args, labels, entity_set(dataset), entity_set(dataset, "test"))


def tag_script(trainer_class, model, args, labels, train, test):
    texts, truth = train
    given = with_missing_tags(truth, MISSING_SHARE, args.seed) if labels == "missing" else truth
    classifier = AutoModelForSequenceClassification.from_pretrained(
        model, num_labels=truth.shape[1], problem_type="multi_label_classification"
    )
    # Otherwise the stock Trainer spends most of its steps on learning that tags are rare.
    classifier.classifier.bias.data = torch.from_numpy(given.mean(axis=0)).float().logit(1e-4)
    tokenizer = _cut_vocabulary(classifier, [*texts, *test[0]])
    dataset = Dataset.from_dict({"text": texts, **tokenizer(texts), "labels": given.astype(np.float32)})
    trainer = trainer_class(classifier, args, train_dataset=dataset, processing_class=tokenizer)
    probabilities = expit(_trained(trainer).predict(Dataset.from_dict({**tokenizer(test[0])})).predictions)
    # A rival that only needs the answers: whichever threshold scores best on the test rows.
    best = max(tag_f1(test[1], probabilities > threshold) for threshold in np.arange(0.05, 1, 0.05))
    return {"f1": tag_f1(test[1], probabilities > 0.5), "best_threshold_f1": best}


def entity_script(trainer_class, model, args, labels, train, test):
    sentences, noisy, truth = train
    given, options = truth if labels == "clean" else noisy, {}
    if labels == "reviewed":
        queue = audit_labels(sentences, given).review_queue.item[:REVIEWED_SENTENCES]
        reviewed = {row: truth[row] for row in queue.tolist()}
        if trainer_class is Trainer:
            given = [reviewed.get(row, tags) for row, tags in enumerate(given)]
        else:
            options["reviewed"] = reviewed
    names = sorted({tag for tags in truth for tag in tags})

    def tokenized(rows, tags):
        """As in transformers' own script, a word's first subword has its tag."""
        encoded, ids = tokenizer(rows, is_split_into_words=True), []
        for row, own in enumerate(tags):
            pairs = zip([None, *encoded.word_ids(row)], encoded.word_ids(row), strict=False)
            ids.append([-100 if word in (None, before) else names.index(own[word]) for before, word in pairs])
        return Dataset.from_dict({"tokens": rows, **encoded, "labels": ids})

    classifier = AutoModelForTokenClassification.from_pretrained(model, id2label=dict(enumerate(names)))
    tokenizer = _cut_vocabulary(classifier, list(map(" ".join, [*sentences, *test[0]])))
    collator, dataset = DataCollatorForTokenClassification(tokenizer), tokenized(sentences, given)
    trainer = trainer_class(classifier, args, collator, dataset, processing_class=tokenizer, **options)
    logits, ids, _ = _trained(trainer).predict(tokenized(test[0], test[2]))
    right, found = (
        [[names[tag] for tag in tags[own >= 0]] for tags, own in zip(rows, ids, strict=True)]
        for rows in (ids, logits.argmax(axis=-1))
    )
    return {"f1": entity_f1(right, found)}


def _cut_vocabulary(model, texts):
    """Keep the word pieces that occur. The others would get no update, but take much of a small model's time."""
    tokenizer = AutoTokenizer.from_pretrained(model.name_or_path)
    used = sorted({*tokenizer.all_special_ids, *(piece for row in tokenizer(texts)["input_ids"] for piece in row)})
    table = model.get_input_embeddings().weight.data[used]
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(table, freeze=False, padding_idx=0))
    return BertTokenizer(vocab={piece: row for row, piece in enumerate(tokenizer.convert_ids_to_tokens(used))})


def _trained(trainer):
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    # It would shuffle the test rows too.
    trainer.args.train_sampling_strategy = "random"
    return trainer


def _table(runs, datasets, cells):
    labels = {
        "Data": "{dataset}",
        "Labels": lambda run: CASES[run["dataset"], run["labels"]],
    }
    headings = ("`Trainer`", "`ConsensusTrainer`", "With `head_start=False`")
    scores = {heading: spread("f1", trainer=trainer) for heading, trainer in zip(headings, TRAINERS, strict=True)}
    return table([run for run in runs if run["dataset"] in datasets], labels, {"Seeds": seed_count} | scores | cells)


def tags_table(runs):
    cells = {"`Trainer` at its best threshold": spread("best_threshold_f1", trainer="stock")}
    return _table(runs, ["nlupp-banking"], cells)


def entities_table(runs):
    return _table(runs, ["wikigold", "wnut17"], {})
