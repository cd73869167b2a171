"""Running a trained model on texts or words. The processes of a launch share the work, and each gets all of it back."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.audit.models.chain import Chains
from hf_lld.distributed import gather_from_all, is_main_process, rank_and_world_size
from hf_lld.errors import InputError
from hf_lld.features.encoder import token_batches, words_at
from hf_lld.labels.kinds.iob import ModelTags
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.task import RowLabel
from hf_lld.trainers.kinds.tokenizing import encode_sentences, first_tokens, tokenized

TOKENS_PER_BATCH = 4096
ROWS_PER_ROUND = 20_000
DIVERGED = "Training diverged. Train again in a new folder with a lower --learning-rate."
# A model that writes IOB1 starts most entities with I-, so B- gets this share of its probability.
BEGIN_SHARE_OF_INSIDE = 1e-3
# For a word without tokens, every tag is nearly as likely as O, so that the words around it decide.
TAG_ODDS_WITHOUT_TOKENS = 0.99


def classify(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest class id of each text or pair, and its probability."""
    classes = np.zeros(len(texts[0]), dtype=np.int64)
    confidences = np.zeros(len(texts[0]))
    for rows, logits in _text_logits(model, tokenizer, texts):
        best = logits.softmax(dim=-1).max(dim=-1)
        classes[rows] = best.indices.numpy()
        confidences[rows] = best.values.numpy()
    return _from_all_processes(classes), _from_all_processes(confidences)


def tag_probabilities(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]) -> np.ndarray:
    """Return a multi-label model's probability of each tag for each text or pair, as `(rows, tags)`."""
    probabilities = np.zeros((len(texts[0]), model.config.num_labels), dtype=np.float32)
    for rows, logits in _text_logits(model, tokenizer, texts):
        probabilities[rows] = logits.sigmoid().numpy()
    return _from_all_processes(probabilities)


def tag_words(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, task: WordTask
) -> tuple[list[RowLabel], np.ndarray]:
    """Return each row's likeliest sequence of IOB2 tags, and the probability of its least certain tag."""
    tags = ModelTags([model.config.id2label[output] for output in range(model.config.num_labels)])
    probabilities = _word_probabilities(model, tokenizer, task, tags)
    has_no_tokens = ~probabilities.any(axis=1)
    probabilities[has_no_tokens, 0] = 1
    probabilities[has_no_tokens, 1:] = TAG_ODDS_WITHOUT_TOKENS

    chosen = Chains(task.is_first).likeliest(probabilities)
    confidences = np.ones(task.rows)
    np.minimum.at(confidences, task.for_items(np.arange(task.rows)), probabilities[np.arange(task.items), chosen])
    return [names or [] for names in task.names(chosen, tags.classes)], confidences


def _word_probabilities(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, task: WordTask, tags: ModelTags
) -> np.ndarray:
    """Return the probability of each tag at each word's first token, or zeros for a word that has no token.

    A row that is too long for the model is read in several windows.
    """
    tag_of_output = np.eye(len(tags.classes), dtype=np.float32)[tags.class_of]
    tag_of_output[:, 1::2] += BEGIN_SHARE_OF_INSIDE * tag_of_output[:, 2::2]
    probabilities = np.zeros((task.items, len(tags.classes)), dtype=np.float32)
    for rows in _own_rows(np.diff(task.starts)):
        inputs = encode_sentences(tokenizer, [task.words[row] for row in rows], return_overflowing_tokens=True)
        row_of_window = rows[inputs.pop("overflow_to_sample_mapping")]
        by_window = {}
        for windows, logits in _batch_logits(model, tokenizer, inputs):
            for window, by_token in zip(windows, logits.softmax(dim=-1).numpy() @ tag_of_output, strict=True):
                encoding = inputs.encodings[window]
                row = row_of_window[window]
                words, tokens = first_tokens(words_at(task.words[row], encoding.offsets, encoding.special_tokens_mask))
                by_window[window] = task.starts[row] + words, by_token[tokens]
        # A word that two windows share begins in the first, so that one is written last.
        for window in sorted(by_window, reverse=True):
            items, by_word = by_window[window]
            probabilities[items] = by_word
    return _from_all_processes(probabilities)


def _text_logits(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[Sequence[str]]
) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    """Yield batches of this process's share of the rows: their positions, and their logits."""
    lengths = np.array([sum(map(len, row)) for row in zip(*texts, strict=True)])
    for rows in _own_rows(lengths):
        columns = [[column[row] for row in rows] for column in texts]
        inputs = tokenized(tokenizer, *columns).remove_columns("length").to_dict()
        for batch, logits in _batch_logits(model, tokenizer, inputs):
            yield rows[batch], logits


def _own_rows(lengths: np.ndarray) -> list[np.ndarray]:
    """Deal the rows to the processes by length, and return this one's in parts that are small enough to tokenize."""
    rank, world_size = rank_and_world_size()
    share = np.argsort(lengths, kind="stable")[rank::world_size]
    return [share[start : start + ROWS_PER_ROUND] for start in range(0, len(share), ROWS_PER_ROUND)]


def _from_all_processes(results: np.ndarray) -> np.ndarray:
    """Join the results of all processes. Each has filled in its own rows, and left zeros in the others."""
    return np.sum(gather_from_all(results), axis=0)


def _batch_logits(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, inputs: Mapping[str, list[list[int]]]
) -> Iterator[tuple[list[int], torch.Tensor]]:
    """Run the model on batches of tokenized rows. Yield each batch's positions, and its logits on the host."""
    lengths = np.array([max(len(row), 1) for row in inputs["input_ids"]])
    model.eval()
    with tqdm(total=len(lengths), desc="Classifying", leave=False, delay=2, disable=not is_main_process()) as progress:
        for batch in token_batches(lengths, TOKENS_PER_BATCH):
            rows = batch.tolist()
            padded = tokenizer.pad({name: [column[row] for row in rows] for name, column in inputs.items()})
            with torch.inference_mode():
                logits = model(**padded.convert_to_tensors("pt").to(model.device)).logits
            logits = logits.float().cpu()
            if not logits.isfinite().all():
                raise InputError(f"The model's outputs hold NaN or infinity. {DIVERGED}")
            yield rows, logits
            progress.update(len(rows))
