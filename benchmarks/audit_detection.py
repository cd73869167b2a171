"""How well the audit finds and counts wrong labels, beside cleanlab on the same encoder."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.support.cleanlab_rival import tuned_cleanlab
from benchmarks.support.data import TITLES, clean_set, real_set
from benchmarks.support.runner import grid
from benchmarks.support.tables import spread, table, where
from hf_lld.audit.auditing import audit_labels
from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.features.encoder import embed_texts
from hf_lld.labels.noise import flip_labels, symmetric_transition

SEEDS = (1, 2, 3)
RIVAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FLIPPED, REAL = ("cr", "mr", "subj", "banking77"), ("agnews", "trec", "yoruba")
PLANS = [
    *grid(dataset=FLIPPED, encoder=[DEFAULT_ENCODER], noise=["uniform"], rate=[0.0], seed=[1]),
    *grid(dataset=FLIPPED, encoder=[DEFAULT_ENCODER], noise=["uniform", "one-way"], rate=[0.2, 0.4], seed=SEEDS),
    *grid(dataset=["banking77"], encoder=[DEFAULT_ENCODER], noise=["pairs"], rate=[0.2, 0.4], seed=SEEDS),
    # The audit draws nothing at random; the seed moves cleanlab's folds.
    *grid(dataset=REAL, encoder=[DEFAULT_ENCODER], noise=["real"], rate=[None], seed=SEEDS),
    *grid(dataset=REAL, encoder=[None], noise=["real"], rate=[None], seed=[1]),
    *grid(dataset=FLIPPED, encoder=[None], noise=["uniform"], rate=[0.2], seed=SEEDS),
    *grid(dataset=["cr", "banking77"], encoder=[RIVAL_ENCODER], noise=["uniform"], rate=[0.2], seed=SEEDS),
]


def transition(noise, rate, classes):
    """`"uniform"` is the paper's noise. `"pairs"` swaps classes 0 and 1, 2 and 3... `"one-way"` moves only 0 to 1..."""
    if noise == "uniform":
        return symmetric_transition(rate, classes)
    matrix = np.eye(classes)
    for first in range(0, classes - 1, 2):
        matrix[first, first : first + 2] = 1 - rate, rate
        if noise == "pairs":
            matrix[first + 1, first : first + 2] = rate, 1 - rate
    return matrix


def run(dataset, encoder, noise, rate, seed):
    if noise == "real":
        texts, labels, truth = real_set(dataset)
    else:
        texts, truth = clean_set(dataset)
        labels = flip_labels(truth, transition(noise, rate, truth.max() + 1), seed=seed)
    wrong = labels != truth
    audit = audit_labels(texts, labels, encoder=encoder)
    results = {
        "true_rate": float(wrong.mean()),
        "estimated_rate": audit.summary["estimated_noise_rate"],
        "flagged": float(audit.flagged.mean()),
    }
    if wrong.any():
        results["ap"] = average_precision_score(wrong, audit.scores)
    if encoder == DEFAULT_ENCODER and noise in ("uniform", "real"):
        flagged, precision = tuned_cleanlab(embed_texts(texts, encoder), labels, wrong, seed)
        results |= {"cleanlab_flagged": flagged.mean(), **({"cleanlab_ap": precision} if precision else {})}
    return {name: round(float(value), 4) for name, value in results.items()}


def ranking_table(runs):
    def wrong(run):
        return f"{run['true_rate']:.1%}, real" if run["noise"] == "real" else f"{run['rate']:.0%} flipped"

    return table(
        [run for run in where(runs, encoder=DEFAULT_ENCODER) if "cleanlab_ap" in run],
        {"Data": lambda run: TITLES[run["dataset"]], "Wrong": wrong},
        {
            "Audit": spread("ap", ".3f"),
            "cleanlab": spread("cleanlab_ap", ".3f"),
            "The audit's estimate, %": spread("estimated_rate", scale=100),
        },
    )
