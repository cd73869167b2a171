"""How often `compare`'s intervals hold the true difference on really noisy test labels, and the reviews it needs."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.support.data import TITLES, real_set
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.audit.comparison.difference import GAIN, paired_difference
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.features.encoder import embed_texts
from hf_lld.reproduce.runs import Run

PLANS = grid(dataset=["agnews", "trec", "mr-one-worker", "imdb-rules", "semeval-mixtral"])
TEST_ROWS, SIMULATIONS, REVIEWS = 2_000, 400, (0, 10, 30, 100)
# Reviews go on, ten at a time, until the interval on the test rows is this narrow on each side.
MARGIN, SIMULATIONS_TO_MARGIN = 0.02, 20


def run(dataset: str) -> Run:
    """Two models learn from half of a set's noisy labels. Each simulation draws a test set from the other half."""
    texts, given, gold = real_set(dataset)
    generator, classes = np.random.default_rng(0), gold.max() + 1
    train, rest = np.array_split(generator.permutation(len(texts)), 2)
    vectors = embed_texts(texts, DEFAULT_ENCODER)
    predictions = [
        LogisticRegression(C=10, max_iter=500).fit(features[train], given[train]).predict(features[rest])
        for features in (TfidfVectorizer(sublinear_tf=True).fit_transform(texts), vectors - vectors.mean(axis=0))
    ]
    differs = predictions[0] != predictions[1]
    claimed, truth = (np.select([own == labels[rest] for own in predictions], [0, 1], 2) for labels in (given, gold))
    population = GAIN[truth[differs]].sum() / len(rest)

    def after(queue: np.ndarray, reviews: int):
        is_done = np.arange(len(queue)) < reviews
        reviewed = np.where(is_done, truth[queue], -1)
        return paired_difference(claimed[queue], reviewed, is_done, TEST_ROWS, classes, trust_labels=True)

    held, needed = np.zeros((len(REVIEWS), 2)), []
    for simulation in range(SIMULATIONS):
        test = generator.integers(len(rest), size=TEST_ROWS)
        queue = test[differs[test]]
        for index, reviews in enumerate(REVIEWS):
            _, (low, high), (own_low, own_high), *_ = after(queue, reviews)
            held[index] += low <= population <= high, own_low <= GAIN[truth[queue]].sum() / TEST_ROWS <= own_high
        if simulation < SIMULATIONS_TO_MARGIN:
            widths = ((n, np.ptp(after(queue, n).interval_on_these_rows)) for n in range(10, TEST_ROWS, 10))
            reviews = min(next(n for n, width in widths if width <= 2 * MARGIN), len(queue))
            # A review at random gets the same estimator, and so needs as many of the differing rows.
            needed.append((reviews, np.flatnonzero(differs[test])[reviews - 1] + 1))
    return {
        "wrong_labels": float(np.mean(given[rest] != gold[rest])),
        "true_difference": float(population),
        "given_difference": float(GAIN[claimed[differs]].sum() / len(rest)),
        **{f"held_{n}": share for n, share in zip(REVIEWS, (held[:, 0] / SIMULATIONS).tolist(), strict=True)},
        **{f"held_on_rows_{n}": share for n, share in zip(REVIEWS, (held[:, 1] / SIMULATIONS).tolist(), strict=True)},
        **dict(zip(("reviews", "reviews_at_random"), np.median(needed, axis=0).tolist(), strict=True)),
    }


def coverage_table(runs: list[Run]) -> str:
    cells = {
        "Labels trusted": single("{held_0:.0%}"),
        **{f"{n} reviews": single(f"{{held_{n}:.0%}}/{{held_on_rows_{n}:.0%}}") for n in REVIEWS[1:]},
        "Reviews for ±2 points": single("{reviews:.0f}"),
        "At random": single("{reviews_at_random:,.0f}"),
    }
    return table(runs, {"Labels": lambda run: TITLES[run["dataset"]]}, cells)
