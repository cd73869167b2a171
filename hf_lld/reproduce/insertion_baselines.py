"""The baselines of the InsertGNN paper's section 3, for questions with four slots."""

import copy
import json
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.distributed import process_device
from hf_lld.features.cache import cached_features, model_identity
from hf_lld.features.encoder import TextEncoder
from hf_lld.insertion.registration import InsertGNNConfig, InsertionProcessor
from hf_lld.insertion.text.prose_questions import SLOTS
from hf_lld.insertion.text.questions import Question
from hf_lld.insertion.text.sentences import plain_text, split_sentences
from hf_lld.io.hub import explain_load_errors

# For each question, a score for each slot. The highest is the method's answer.
Scorer = Callable[[Sequence[Question]], list[np.ndarray]]

MSV_THRESHOLD = 0.3
MAX_TOKENS = 512
# The MLPs train as in section 5.1 of the paper, which does not give their size.
EPOCHS = 200
LEARNING_RATE = 0.01
WEIGHT_DECAY = 5e-4
HIDDEN_SIZE = 32


def coherence(similarity: np.ndarray, method: str) -> float:
    """The mean over a text's sentences of their mean outgoing edge weight (Putra and Tokunaga, 2017).

    Args:
        similarity: Cosines between the sentences, in reading order.
        method: Where edges lead: `"pav"` to the preceding sentence, `"ssv"` to the most similar one, and `"msv"` to
            all above a threshold. An edge weighs its cosine over its length in sentences.
    """
    order = np.arange(len(similarity))
    offset = order[:, None] - order
    others = np.where(offset == 0, -np.inf, similarity)
    edges = {"pav": offset == 1, "ssv": order == others.argmax(axis=1)[:, None], "msv": others > MSV_THRESHOLD}[method]
    weights = np.where(edges, similarity, 0) / np.maximum(np.abs(offset), 1)
    return float(np.mean(weights.sum(axis=1) / np.maximum(edges.sum(axis=1), 1)))


def coherence_scores(method: str, encoder: str, questions: Sequence[Question]) -> list[np.ndarray]:
    """The passage's coherence with the sentence in each slot."""
    split = [[split_sentences(plain_text(part)) for part in question.parts] for question in questions]
    texts = [[*chain(*parts), plain_text(question.sentence)] for parts, question in zip(split, questions, strict=True)]
    vectors = TextEncoder(encoder, stable=True).cached(list(chain(*texts)))
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = []
    for group, parts in zip(np.split(vectors, np.cumsum(list(map(len, texts)))[:-1]), split, strict=True):
        inserted = len(group) - 1
        similarity = group @ group.T
        orders = [np.insert(np.arange(inserted), cut, inserted) for cut in accumulate(map(len, parts[:-1]))]
        scores.append(np.array([coherence(similarity[np.ix_(order, order)], method) for order in orders]))
    return scores


def agreement(follows: Tensor, present: Tensor) -> Tensor:
    """Each slot's log-probability of all the orders that it implies. Sorting would fail where they form a cycle.

    Args:
        follows: `(questions, parts)`, the logit that the sentence comes after each part.
        present: Which parts have text.
    """
    after = functional.logsigmoid(follows).where(present, 0)
    before = functional.logsigmoid(-follows).where(present, 0)
    return (after.cumsum(dim=1) + before.sum(dim=1, keepdim=True) - before.cumsum(dim=1))[:, :-1]


def fit_mlp(
    kind: str, model: str, train: Sequence[Question], validation: Sequence[Question], seed: int
) -> dict[str, Scorer]:
    """An MLP over a frozen model's vectors, at its `"last"` epoch and at the one `"stopped"` by any `validation`.

    Args:
        kind: `"p"` reads the sentence and the marked passage once, and has an output for each slot. `"a"` scores the
            passage with the sentence in each slot. `"topological"` (Prabhumoye et al., 2020) says whether the
            sentence follows each part, and the slot that agrees best wins.
        model: The frozen model.
        train: The questions to train on.
        validation: The questions that choose the epoch to stop at. There may be none.
        seed: Fixes the first weights.
    """
    vectors = _vectors(kind, model, train)
    mean = vectors.mean(axis=(0, 1))
    spread = vectors.std(axis=(0, 1)) + 1e-6

    def tensors(questions: Sequence[Question]) -> tuple[Tensor, Tensor]:
        present = torch.tensor([[bool(part.strip()) for part in question.parts] for question in questions])
        return torch.tensor((_vectors(kind, model, questions) - mean) / spread), present

    @torch.no_grad()
    def scores(mlp: nn.Module, inputs: Tensor, present: Tensor) -> np.ndarray:
        return (agreement(mlp(inputs), present) if kind == "topological" else mlp(inputs)).numpy()

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        layers = nn.Linear(len(mean), HIDDEN_SIZE), nn.Tanh(), nn.Linear(HIDDEN_SIZE, SLOTS if kind == "p" else 1)
    mlp = nn.Sequential(*layers, nn.Flatten())
    mlps = {"last": mlp}
    optimizer = torch.optim.Adam(mlp.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    inputs, present = tensors(train)
    answers = torch.tensor([question.answer for question in train])
    follows = (torch.arange(SLOTS + 1) <= answers[:, None]).float()
    held_out = tensors(validation) if validation else None
    best = -1
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        if kind == "topological":
            functional.binary_cross_entropy_with_logits(mlp(inputs)[present], follows[present]).backward()
        else:
            functional.cross_entropy(mlp(inputs), answers).backward()
        optimizer.step()
        if held_out:
            correct = np.sum(scores(mlp, *held_out).argmax(axis=1) == [question.answer for question in validation])
            if correct > best:
                best = correct
                mlps["stopped"] = copy.deepcopy(mlp)

    def scorer(mlp: nn.Module) -> Scorer:
        return lambda questions: list(scores(mlp, *tensors(questions)))

    return {name: scorer(mlp) for name, mlp in mlps.items()}


def _vectors(kind: str, model: str, questions: Sequence[Question]) -> np.ndarray:
    """Of shape `(questions, rows, width)`, with a row for the question, for each slot or for each part."""
    if kind == "topological":
        embedded = InsertionProcessor(InsertGNNConfig(encoder=model, language_model=None)).embed(questions)
        return np.stack([np.hstack(np.broadcast_arrays(vectors[:-1], vectors[-1:])) for vectors in embedded])
    if kind == "p":
        return np.stack(first_token_vectors([(question.sentence, question.context) for question in questions], model))
    filled = [(question.filled(slot),) for question in questions for slot in range(SLOTS)]
    return np.reshape(first_token_vectors(filled, model), (len(questions), SLOTS, -1))


def first_token_vectors(inputs: Sequence[tuple[str, ...]], name: str) -> list[np.ndarray]:
    """The `[CLS]` output, of shape `(1, width)`, for each text or pair of texts."""
    device = process_device()

    @cache
    def loaded() -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
        return AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).to(device).eval()

    @torch.inference_mode()
    def encode(items: list[str]) -> list[np.ndarray]:
        with explain_load_errors(name):
            tokenizer, model = loaded()
        limit = min(MAX_TOKENS, model.config.max_position_embeddings)
        batches = (tokenizer(*json.loads(one), truncation=True, max_length=limit, return_tensors="pt") for one in items)
        return [model(**batch.to(device)).last_hidden_state[:, 0].float().cpu().numpy().copy() for batch in batches]

    with explain_load_errors(name):
        recipe = {"kind": "first token", "model": model_identity(name), "max_tokens": MAX_TOKENS}
    items = [json.dumps([plain_text(text) for text in texts]) for texts in inputs]
    return cached_features(items, encode, recipe=recipe, chunk_size=64)
