"""Starting from no labels: label the queue's rows and fill in the rest, or label as many rows at random."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.real_noise import labelled_set
from benchmarks.support.data import TITLES
from benchmarks.support.runner import grid
from benchmarks.support.tables import spread, table
from hf_lld import audit_labels
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.features.encoder import embed_texts

UNLABELLED_ROWS = 3_000
SCORED_ROWS = 1_500
COUNTS = (50, 100, 300)
LABELS_A_ROUND = 10
# The method was developed on other splits.
PLANS = grid(dataset=["agnews", "trec", "banking77"], seed=[11, 12, 13])


def run(dataset, seed):
    texts, _, truth = labelled_set(dataset)
    vectors = embed_texts(texts, DEFAULT_ENCODER)
    order = np.random.default_rng(seed).permutation(len(truth))
    rows, scored, _ = np.split(order, [UNLABELLED_ROWS, UNLABELLED_ROWS + SCORED_ROWS])
    features = vectors - vectors[rows].mean(axis=0)
    features /= np.linalg.norm(features, axis=1, keepdims=True)

    def accuracy(trained, labels, strength):
        model = LogisticRegression(C=strength, tol=1e-3).fit(features[trained], labels)
        return 100 * model.score(features[scored], truth[scored])

    audit = audit_labels([texts[row] for row in rows], classes=range(truth.max() + 1))
    results = {}
    for count in range(LABELS_A_ROUND, max(COUNTS) + 1, LABELS_A_ROUND):
        audit = audit.with_reviews({row: truth[rows[row]] for row in audit.queue()["row"][:LABELS_A_ROUND]})
        if count in COUNTS:
            results[f"queue_{count}"] = accuracy(rows, np.array(audit.classes, dtype=int)[audit.suggested], 30)
            # The rival gets its best penalty, picked with the answers in hand.
            results[f"random_{count}"] = max(accuracy(rows[:count], truth[rows[:count]], each) for each in (3, 30, 300))
    return {name: round(float(value), 2) for name, value in results.items()}


def accuracy_table(runs):
    cells = {}
    for count in COUNTS:
        cells[f"{count} random"] = spread(f"random_{count}")
        cells[f"{count} by the queue"] = spread(f"queue_{count}")
    return table(runs, {"Data": lambda run: TITLES[run["dataset"]]}, cells)
