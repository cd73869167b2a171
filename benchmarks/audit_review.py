"""What 200 reviewed rows are worth, with the right labels standing in for the reviewer.

The queue's mix is chosen on simulated systematic noise. The sets with real noise only report the result.
"""

from functools import cache

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from benchmarks.support.data import TITLES, clean_set, real_set
from benchmarks.support.runner import grid
from benchmarks.support.tables import mean, spread, table, where
from hf_lld.audit.auditing import audit_labels
from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.audit.review_queue import SUSPECT_SHARE, review_queue
from hf_lld.audit.sources.vectors import centred_unit_vectors
from hf_lld.audit.sources.words import tfidf_vectors
from hf_lld.features.encoder import embed_texts

REVIEWED_ROWS = 200
SEEDS = (1, 2, 3)
SIMULATED = {"banking77-8": 8, "banking77-25": 25, "banking77-merged": 6, "cr": 2, "subj": 2}
SIMULATED_ROWS = 3_000
PLANS = [
    *grid(dataset=SIMULATED, noise=["keywords", "topics"], suspect_share=[0.0, 0.1, 0.25, 1.0], seed=SEEDS),
    *grid(dataset=["agnews", "trec", "yoruba"], noise=["real"], suspect_share=[SUSPECT_SHARE], seed=[*SEEDS, 4, 5]),
]


def keyword_labels(texts, _embeddings, truth, generator):
    """A few telling words vote for each class, and a fixed order of classes breaks ties."""
    words = CountVectorizer(binary=True, min_df=3).fit_transform(texts).toarray()
    classes = truth.max() + 1
    inside = np.eye(classes)[truth].T @ words
    telling = np.argsort(-(inside**1.5) / (words.sum(axis=0) + 5), axis=1)[:, : 40 if classes == 2 else 6]
    votes = [words[:, generator.permutation(best)[: len(best) // 2]].sum(axis=1) for best in telling]
    return (np.column_stack(votes) + generator.random(classes) / 2).argmax(axis=1)


def topic_labels(_texts, embeddings, truth, generator):
    """Three topics in ten mostly get one fixed label."""
    topics = KMeans(30, n_init=1, random_state=0).fit_predict(embeddings)
    misread, habit = generator.random(30) < 0.3, generator.integers(0, truth.max() + 1, 30)
    return np.where(misread[topics] & (generator.random(len(truth)) < 0.8), habit[topics], truth)


@cache
def problem(dataset, noise):
    """Training texts with given and right labels, and features and right labels of the rows to score on."""
    if noise == "real":
        texts, labels, truth = real_set(dataset)
        scored_texts, _, scored_truth = real_set(dataset, "test")
    else:
        generator = np.random.default_rng(0)
        texts, truth = clean_set(dataset.split("-")[0])
        if dataset.endswith("merged"):
            # Each class is then made of a dozen unrelated topics.
            truth = generator.permutation(truth.max() + 1)[truth] % SIMULATED[dataset]
        classes = generator.permutation(truth.max() + 1)[: SIMULATED[dataset]]
        rows = generator.permutation(np.flatnonzero(np.isin(truth, classes)))[:SIMULATED_ROWS]
        texts, truth = [texts[row] for row in rows], np.unique(truth[rows], return_inverse=True)[1]
        labeller = {"keywords": keyword_labels, "topics": topic_labels}[noise]
        labels, cut = labeller(texts, embed_texts(texts, DEFAULT_ENCODER), truth, generator), len(rows) * 4 // 5
        texts, scored_texts, labels, truth, scored_truth = (
            texts[:cut],
            texts[cut:],
            labels[:cut],
            truth[:cut],
            truth[cut:],
        )
    everything = texts + scored_texts
    dense = centred_unit_vectors(embed_texts(everything, DEFAULT_ENCODER), np.arange(len(everything)))
    features = sparse.hstack([sparse.csr_array(dense), tfidf_vectors(everything)], format="csr")
    return texts, labels, truth, features[: len(texts)], features[len(texts) :], scored_truth


def linear_accuracy(features, targets, scored_features, scored_truth):
    """One linear model for every way of labelling. Its penalty is chosen on a fifth of the rows it is given."""

    def fitted(penalty, rows):
        return Ridge(penalty, solver="sparse_cg", tol=1e-2).fit(features[rows], targets[rows])

    fit, held_out = next(KFold(5, shuffle=True, random_state=0).split(targets))
    errors = {
        penalty: np.square(fitted(penalty, fit).predict(features[held_out]) - targets[held_out]).sum()
        for penalty in (0.3, 1, 3, 10)
    }
    predicted = fitted(min(errors, key=errors.get), np.arange(len(targets))).predict(scored_features).argmax(axis=1)
    return round(100 * float(np.mean(predicted == scored_truth)), 2)


@cache
def first_audit(dataset, noise):
    texts, labels, *_ = problem(dataset, noise)
    return audit_labels(texts, labels)


def run(dataset, noise, suspect_share, seed):
    texts, labels, truth, features, *scored = problem(dataset, noise)
    first = first_audit(dataset, noise)
    ranking = np.argsort(-first.scores, kind="stable")
    rows = review_queue(ranking, first._groups, ranking[:0], suspect_share, seed).item[:REVIEWED_ROWS]
    # A class that no given label uses cannot be named in a review.
    rows = rows[np.isin(truth[rows], labels)]
    audit = audit_labels(texts, labels, reviewed=dict(zip(rows, truth[rows], strict=True)))
    one_hot = np.eye(truth.max() + 1, dtype=np.float32)
    corrected = audit.probabilities @ one_hot[[int(name) for name in audit.classes]]
    low, high = audit.summary["noise_rate_interval"]
    results = {
        "corrected": linear_accuracy(features, corrected, *scored),
        "true_rate": round(float(np.mean(labels != truth)), 4),
        "estimated_rate": audit.summary["estimated_noise_rate"],
        "interval_width": round(high - low, 4),
        "interval_covers": bool(low <= np.mean(labels != truth) <= high),
    }
    if noise == "real":
        patched = labels.copy()
        patched[rows] = truth[rows]
        results["patched"] = linear_accuracy(features, one_hot[patched], *scored)
        # On its own, a sample teaches more if it is random, so this baseline gets the better of the two.
        samples = (rows, np.random.default_rng(seed).permutation(len(truth))[:REVIEWED_ROWS])
        results["alone"] = max(linear_accuracy(features[kept], one_hot[truth[kept]], *scored) for kept in samples)
    if noise == "real" and seed == SEEDS[0]:
        results["noisy"] = linear_accuracy(features, one_hot[labels], *scored)
        results["all_right"] = linear_accuracy(features, one_hot[truth], *scored)
    return results


def accuracy_table(runs):
    cells = {
        "Noisy labels": spread("noisy"),
        "Patched in": spread("patched"),
        "Alone": spread("alone"),
        "Corrected": spread("corrected"),
        "All labels right": spread("all_right"),
        "True error rate, %": mean("true_rate", scale=100),
        "Estimate": spread("estimated_rate", scale=100),
    }
    return table(where(runs, noise="real"), {"Data": lambda run: TITLES[run["dataset"]]}, cells)


def mix_table(runs):
    cells = {
        "Mean accuracy after correction": mean("corrected"),
        "Mean width of the interval, points": mean("interval_width", scale=100),
    }
    return table(
        [run for run in runs if run["noise"] != "real"], {"Suspects in the queue": "{suspect_share:.0%}"}, cells
    )
