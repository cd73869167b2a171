"""Loading a classifier with its tokenizer, turning texts into its input, and running it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from tqdm.auto import tqdm
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BatchEncoding,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lld.audit.models.chain import Chains
from hf_lld.distributed import gather_from_all, is_main_process, rank_and_world_size
from hf_lld.errors import InputError
from hf_lld.features.encoder import token_batches, words_at
from hf_lld.io.hub import explain_load_errors, require_body_weights
from hf_lld.labels.kinds.iob import ModelTags
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.task import RowLabel
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

TOKENIZE_ROWS = 4096
BLANK_TOKENIZER_PIECES = 2

Classifier = tuple[PreTrainedModel, PreTrainedTokenizerBase]
ModelTexts = tuple[Sequence[str], ...]
TOKENS_PER_BATCH = 4096
ROWS_PER_ROUND = 20_000
DIVERGED = "Training diverged; train again in a new folder with a lower --learning-rate."
Sentences = Sequence[Sequence[str]]


def load_trained_classifier(name: str, model_class: Any = AutoModelForSequenceClassification) -> Classifier:
    """Load a model that can classify as it is: not one whose head would start at random."""
    (model, tokenizer), missing = load_classifier(name, model_class)
    if missing:
        raise InputError(
            f"{name} lacks the weights {listed(sorted(missing), 2)}, so it is not a trained classifier. "
            "Name a folder that `hf-lld train` wrote."
        )
    if (problem := model.config.problem_type) == "regression" or (model.config.num_labels < 2 and problem is None):
        raise InputError(f"{name} is a regression model. Use one that gives classes, tags or entities.")
    return model, tokenizer


def load_classifier(name: str, model_class: Any, **options: object) -> tuple[Classifier, set[str]]:
    """A model, its tokenizer made ready to pad and to truncate, and the weights that the checkpoint lacked."""
    with explain_load_errors(name):
        model, report = model_class.from_pretrained(name, output_loading_info=True, **options)
    untrained = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    require_body_weights(name, (key for key in untrained if key.startswith(f"{model.base_model_prefix}.")))
    tokenizer = load_tokenizer(name)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
    if model_class is not AutoModelForSequenceClassification:
        # A token's logits are looked up by its position.
        tokenizer.padding_side = "right"
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    if 0 < positions < tokenizer.model_max_length:
        # RoBERTa's family starts counting positions at 2.
        tokenizer.model_max_length = positions - 2
    return (model, tokenizer), set(report["missing_keys"])


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    with explain_load_errors(name):
        tokenizer = AutoTokenizer.from_pretrained(name)
    # Without its files, transformers makes one that knows no word, and every text then looks the same.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + BLANK_TOKENIZER_PIECES:
        raise InputError(f"{name} has no tokenizer files. Add the model's own with tokenizer.save_pretrained.")
    return tokenizer


def model_texts(data: LabelledTexts) -> ModelTexts:
    """A tokenizer takes a text or a pair. Of more columns, all but the first make the second text, a line each."""
    first, *others = data.columns.values()
    return (first, ["\n".join(parts) for parts in zip(*others, strict=True)]) if others else (first,)


def tokenized(tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str], **columns: np.ndarray) -> Dataset:
    """Texts, or pairs of them, as model inputs, with a `length` column to batch by."""
    inputs: dict[str, list[list[int]]] = {}
    for start in range(0, len(texts[0]), TOKENIZE_ROWS):
        first, *second = (list(column[start : start + TOKENIZE_ROWS]) for column in texts)
        encoded = tokenizer(first, *second, truncation=True)
        # A tokenizer that adds no special tokens turns an empty text into no input at all.
        if not all(token_ids := encoded["input_ids"]):
            first = [text if row else tokenizer.pad_token for text, row in zip(first, token_ids, strict=True)]
            encoded = tokenizer(first, *second, truncation=True)
        for name, values in encoded.items():
            inputs.setdefault(name, []).extend(values)
    return Dataset.from_dict({**inputs, "length": [len(row) for row in inputs["input_ids"]], **columns})


def count_cut_rows(tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]) -> int:
    """Count the texts, or pairs of them, that have more tokens than the tokenizer's limit."""
    limit = tokenizer.model_max_length
    # No tokenizer makes more than a token a byte, beside one that starts a text, so most rows need no tokenizing.
    most_added = tokenizer.num_special_tokens_to_add(pair=True) + len(texts)
    rows = [row for row in zip(*texts, strict=True) if len("".join(row).encode(errors="replace")) + most_added > limit]
    count = 0
    for start in range(0, len(rows), TOKENIZE_ROWS):
        columns = map(list, zip(*rows[start : start + TOKENIZE_ROWS], strict=True))
        token_ids = tokenizer(*columns, truncation=True, max_length=limit + 1)["input_ids"]
        count += len([row for row in token_ids if len(row) > limit])
    return count


def classify(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest class id of each text or pair, and its probability. The processes of a launch share the work."""
    classes, confidences = np.zeros(len(texts[0]), dtype=np.int64), np.zeros(len(texts[0]))
    for rows, logits in _text_logits(model, tokenizer, texts):
        best = logits.softmax(dim=-1).max(dim=-1)
        classes[rows], confidences[rows] = best.indices.numpy(), best.values.numpy()
    return np.sum(gather_from_all(classes), axis=0), np.sum(gather_from_all(confidences), axis=0)


def tag_probabilities(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]) -> np.ndarray:
    """Likewise for a multi-label model, `(rows, tags)`."""
    probabilities = np.zeros((len(texts[0]), model.config.num_labels), dtype=np.float32)
    for rows, logits in _text_logits(model, tokenizer, texts):
        probabilities[rows] = logits.sigmoid().numpy()
    return np.sum(gather_from_all(probabilities), axis=0)


def _text_logits(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[Sequence[str]]
) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    for rows in rounds_of_rows(np.array([sum(map(len, row)) for row in zip(*texts, strict=True)])):
        inputs = tokenized(tokenizer, *([column[row] for row in rows] for column in texts)).remove_columns("length")
        yield from ((rows[batch], logits) for batch, logits in batch_logits(model, tokenizer, inputs.to_dict()))


def rounds_of_rows(lengths: np.ndarray) -> list[np.ndarray]:
    """This process's share of the rows, as many at a time as are tokenized at once."""
    rank, world_size = rank_and_world_size()
    share = np.argsort(lengths, kind="stable")[rank::world_size]
    return [share[start : start + ROWS_PER_ROUND] for start in range(0, len(share), ROWS_PER_ROUND)]


def batch_logits(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, inputs: Mapping[str, list[list[int]]]
) -> Iterator[tuple[list[int], torch.Tensor]]:
    """Some positions in the inputs at a time, and their logits on the host."""
    lengths = np.array([max(len(row), 1) for row in inputs["input_ids"]])
    model.eval()
    with tqdm(total=len(lengths), desc="Classifying", leave=False, delay=2, disable=not is_main_process()) as progress:
        for batch in map(np.ndarray.tolist, token_batches(lengths, TOKENS_PER_BATCH)):
            padded = tokenizer.pad({name: [column[row] for row in batch] for name, column in inputs.items()})
            with torch.inference_mode():
                logits = model(**padded.convert_to_tensors("pt").to(model.device)).logits
            if not (logits := logits.float().cpu()).isfinite().all():
                raise InputError(f"The model's outputs are not numbers. {DIVERGED}")
            yield batch, logits
            progress.update(len(batch))


def encoded_words(
    tokenizer: PreTrainedTokenizerBase, sentences: Sentences
) -> tuple[BatchEncoding, list[np.ndarray], int]:
    """The model's inputs, each token's word or -1, and how many rows were cut short."""
    inputs = _encoded(tokenizer, sentences)
    pairs = zip(sentences, inputs.encodings, strict=True)
    word_of = [words_at(words, each.offsets, each.special_tokens_mask) for words, each in pairs]
    return inputs, word_of, sum(bool(each.overflowing) for each in inputs.encodings)


def _encoded(tokenizer: PreTrainedTokenizerBase, sentences: Sentences, **options: object) -> BatchEncoding:
    if not tokenizer.is_fast:
        raise InputError(f"{tokenizer.name_or_path} cannot tell which word a token is from. Choose another model.")
    # Joined, as the stock pipeline will see them.
    return tokenizer(list(map(" ".join, sentences)), truncation=True, **options)


def first_tokens(word_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The words that have any token, and the first of each."""
    words, tokens = np.unique(word_of, return_index=True)
    return words[words >= 0], tokens[words >= 0]


def tag_words(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, task: WordTask
) -> tuple[list[RowLabel], np.ndarray]:
    """Each row's likeliest IOB2 sequence, and the probability of its least certain tag. Long rows go in windows."""
    tags = ModelTags([model.config.id2label[output] for output in range(model.config.num_labels)])
    as_classes = np.eye(len(tags.classes), dtype=np.float32)[tags.class_of]
    # A model that writes IOB1 starts most entities with I-.
    as_classes[:, 1::2] += 1e-3 * as_classes[:, 2::2]
    probabilities = np.zeros((task.items, len(tags.classes)), dtype=np.float32)
    for rows in rounds_of_rows(np.diff(task.starts)):
        inputs = _encoded(tokenizer, [task.words[row] for row in rows], return_overflowing_tokens=True)
        row_of, found = rows[inputs.pop("overflow_to_sample_mapping")], {}
        for batch, logits in batch_logits(model, tokenizer, inputs):
            for window, own in zip(batch, logits.softmax(dim=-1).numpy() @ as_classes, strict=True):
                encoding, row = inputs.encodings[window], row_of[window]
                words, tokens = first_tokens(words_at(task.words[row], encoding.offsets, encoding.special_tokens_mask))
                found[window] = task.starts[row] + words, own[tokens]
        # A word that two windows share begins in the first.
        for window in sorted(found, reverse=True):
            probabilities[found[window][0]] = found[window][1]
    probabilities = np.sum(gather_from_all(probabilities), axis=0)
    # The tokenizer keeps nothing of some words. They go with the words around them.
    probabilities[~probabilities.any(axis=1)] = np.append(1, np.full(len(tags.classes) - 1, 0.99))
    chosen, confidences = Chains(task.is_first).likeliest(probabilities), np.ones(task.rows)
    np.minimum.at(confidences, task.for_items(np.arange(task.rows)), probabilities[np.arange(task.items), chosen])
    return [names or [] for names in task.names(chosen, tags.classes)], confidences
