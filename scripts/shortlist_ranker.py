"""Train the ranker that shortlists the slots of a long document, on Wikipedia's training articles alone.

It takes about six minutes on one core. Run `scripts.shortlist_calibration` afterwards.

Run: BENCHMARK_DATA=DIR python -m scripts.shortlist_ranker
"""

import random
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn
from tqdm.auto import tqdm

from benchmarks.support.insertion import documents
from benchmarks.support.insertion_texts import first_words
from hf_lld.features.encoder import TextEncoder
from hf_lld.insertion.network.configuration_insertgnn import InsertGNNConfig
from hf_lld.insertion.shortlist.features import DocumentIndex
from hf_lld.insertion.shortlist.ranker import RANKER_FILE, Ranker
from hf_lld.insertion.text.questions import read_document
from hf_lld.insertion.text.sentences import plain_text

ARTICLES = 600
MOST_WORDS = 5000
# Each article also gives one excerpt of about so many paragraphs, so that the ranker suits a short section too.
EXCERPT_PARAGRAPHS = (2, 3, 4, 6, 9, 14)
FEWEST_PARTS = 8
SHARE_OF_SENTENCES = 0.6
# The right slot is trained against wrong ones that are drawn uniformly, which leaves the softmax unbiased.
SLOTS_IN_AN_EXAMPLE = 48

HIDDEN_SIZES = (64, 32)
EPOCHS = 6
BATCH_SIZE = 128
LEARNING_RATE = 0.004
WEIGHT_DECAY = 0.3


def training_indexes() -> Iterator[DocumentIndex]:
    """Yield each training article, and an excerpt of it."""
    texts = [first_words(text, MOST_WORDS) for _, text in documents("wikipedia", "train")[:ARTICLES]]
    articles = [read_document(text, is_markdown=False).parts for text in texts]
    sentences = list({plain_text(part) for parts in articles for part in parts} - {""})
    vectors = TextEncoder(InsertGNNConfig.encoder).cached(sentences)
    vector_of = {"": np.zeros_like(vectors[0]), **dict(zip(sentences, vectors, strict=True))}
    for number, article in enumerate(tqdm(articles, "Making features")):
        for parts in (article, excerpt(article, random.Random(number))):
            if len(parts) >= FEWEST_PARTS:
                yield DocumentIndex(parts, np.stack([vector_of[plain_text(part)] for part in parts]))


def excerpt(parts: Sequence[str], generator: random.Random) -> tuple[str, ...]:
    """Return the parts of some consecutive paragraphs."""
    breaks = [0, *(index for index, part in enumerate(parts) if "\n\n" in part), len(parts) - 1]
    length = min(generator.choice(EXCERPT_PARAGRAPHS), len(breaks) - 1)
    first = generator.randrange(len(breaks) - length)
    return ("", *parts[breaks[first] + 1 : breaks[first + length]], "")


def sentences_to_take(index: DocumentIndex) -> list[int]:
    """List the sentences that share their paragraph. An emptied paragraph would give the answer away."""
    is_sentence = index.has_text & ~index.has_break
    is_sentence[[0, -1]] = False
    return [part for part in np.flatnonzero(is_sentence) if is_sentence[part - 1] or is_sentence[part + 1]]


def training_examples() -> tuple[torch.Tensor, torch.Tensor]:
    """Return the features of each example's slots, with the right one first, and a mask of the real slots."""
    generator = np.random.default_rng(0)
    examples = []
    for index in training_indexes():
        sentences = sentences_to_take(index)
        for taken in generator.permutation(sentences)[: int(SHARE_OF_SENTENCES * len(sentences))]:
            features = index.features(taken)
            wrong = generator.permutation(np.delete(np.arange(len(features)), taken - 1))
            examples.append(torch.from_numpy(features[[taken - 1, *wrong[: SLOTS_IN_AN_EXAMPLE - 1]]]).half())
    counts = torch.tensor([len(example) for example in examples])
    return nn.utils.rnn.pad_sequence(examples, batch_first=True), torch.arange(counts.max()) < counts[:, None]


def train(features: torch.Tensor, is_real: torch.Tensor) -> Ranker:
    """Return the ranker that minimises the cross-entropy of the right slots."""
    sample = features[::20][is_real[::20]].float()
    mean = sample.mean(dim=0)
    spread = sample.std(dim=0) + 1e-3

    torch.manual_seed(0)
    first, second = HIDDEN_SIZES
    layers = [nn.Linear(len(mean), first), nn.Linear(first, second), nn.Linear(second, 1)]
    network = nn.Sequential(layers[0], nn.SiLU(), layers[1], nn.SiLU(), layers[2], nn.Flatten())
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(features)).split(BATCH_SIZE)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, len(batches), pct_start=0.1)
    for batch in tqdm(batches, "Training"):
        scores = network((features[batch].float() - mean) / spread).masked_fill(~is_real[batch], -torch.inf)
        loss = -scores.log_softmax(dim=1)[:, 0].mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    # The first layer takes over the standardising, so that the ranker reads the features as they are.
    layers[0].weight.data /= spread
    layers[0].bias.data -= layers[0].weight.data @ mean
    return Ranker(tuple((layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in layers))


if __name__ == "__main__":
    RANKER_FILE.parent.mkdir(exist_ok=True)
    train(*training_examples()).save(RANKER_FILE)
