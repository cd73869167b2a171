"""How many labels are right after 100 and 200 reviews, and whether the stated intervals hold the truth."""

import statistics
from functools import cache

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores

from benchmarks.support.cleanlab_rival import tuned_probabilities
from benchmarks.support.data import TITLES, data_path, salted
from benchmarks.support.runner import grid
from benchmarks.support.tables import markdown, mean, spread, table, where
from hf_lld import audit_labels
from hf_lld.audit.encoders import model_for
from hf_lld.features.encoder import embed_texts

JUDGED = ("fomc", "issue-types", "abuse", "offence-portuguese", "stance", "mr-gpt")
SETS = (*JUDGED, "trec", "youtube")
MAX_ROWS = 1_500
COUNTS = (100, 200)
# The numbers of reviews after which the audit is made again.
ROUNDS = {"live": range(10, 201, 10), "spreadsheet": (30, 100, 200), "intervals": (30, 65, 100, 150, 200)}
REVIEWER_ERRORS = 0.1
# The seed draws the folds and the queue. The method was developed on others.
SEEDS = (11, 12, 13)
PLANS = [
    *grid(seed=SEEDS, dataset=SETS, way=["live", "spreadsheet", "fallible", "rivals"]),
    *grid(seed=range(21, 46), dataset=SETS, way=["intervals"]),
]


@cache
def labelled_set(dataset):
    """The first rows' texts, their vectors, and their given and right class ids."""
    name = f"judgements/{dataset}.csv" if dataset in JUDGED else f"noisy/{dataset}/train.csv"
    rows = pd.read_csv(data_path(name), dtype=str, keep_default_na=False)[:MAX_ROWS]
    given, right = np.unique(np.stack([rows.label, rows.gold]), return_inverse=True)[1].reshape(2, -1)
    return list(rows.text), embed_texts(list(rows.text), model_for(list(rows.text))), given, right


def run(seed, dataset, way):
    texts, vectors, given, right = labelled_set(dataset)
    audit = audit_labels(salted(texts, seed), given, embeddings=vectors)
    results = {"given": 100 * np.mean(given == right)}
    if way == "rivals":
        results |= _by_score(audit, given, right) | _by_cleanlab(vectors, given, right, seed)
        return {name: round(float(value), 3) for name, value in results.items()}

    answers = right
    if way == "fallible":
        generator = np.random.default_rng(seed)
        others = (right + generator.integers(1, right.max() + 1, len(right))) % (right.max() + 1)
        answers = np.where(generator.random(len(right)) < REVIEWER_ERRORS, others, right)
    done = 0
    for count in ROUNDS.get(way, ROUNDS["live"]):
        queue = pd.DataFrame(audit.queue())[: count - done]
        audit = audit.with_reviews(queue.assign(reviewed_label=answers[queue.row]))
        done = count
        if count in COUNTS:
            results |= {f"{name}_{count}": value for name, value in _measured(audit, given, right).items()}
    return {name: round(float(value), 3) for name, value in results.items()}


def _measured(audit, given, right):
    share_right = np.mean(np.array(audit.suggested_labels) == right)
    results = {"right": 100 * share_right, "next_gain": 100 * audit.summary["progress"]["next_gain"]}
    intervals = {
        "rate": (np.mean(given != right), audit.summary["noise_rate_interval"]),
        "right": (share_right, audit.summary["progress"]["labels_right_interval"]),
    }
    for name, (truth, (low, high)) in intervals.items():
        results[f"{name}_covered"] = 100 * (low <= round(truth, 4) <= high)
        results[f"{name}_width"] = 100 * (high - low)
    next_rows = audit.review_queue.item[:50]
    is_mended = np.isin(audit.copies, audit.copies[next_rows]) & (np.array(audit.suggested_labels) != right)
    return results | {"next_mended": 100 * is_mended.mean()}


def _by_score(audit, given, right):
    """Mend the rows with the highest scores, each alone."""
    order = np.argsort(-audit.scores, kind="stable")
    return {
        f"score_{count}": 100 * np.mean(np.isin(np.arange(len(given)), order[:count]) | (given == right))
        for count in COUNTS
    }


def _by_cleanlab(vectors, given, right, seed):
    """Review by cleanlab's ranking, refitted as often. It is credited with relabelling its flags only if that helps."""
    labels = given.copy()
    is_reviewed = np.zeros(len(given), dtype=bool)
    probabilities = tuned_probabilities(vectors, labels, seed)
    results = {}
    for count in ROUNDS["live"]:
        quality = np.where(is_reviewed, np.inf, get_label_quality_scores(labels, probabilities))
        is_reviewed[np.argsort(quality)[: count - is_reviewed.sum()]] = True
        labels = np.where(is_reviewed, right, given)
        probabilities = tuned_probabilities(vectors, labels, seed)
        if count in COUNTS:
            flagged = find_label_issues(labels, probabilities, n_jobs=1) & ~is_reviewed
            relabelled = np.where(flagged, probabilities.argmax(axis=1), labels)
            results[f"cleanlab_{count}"] = 100 * max(np.mean(labels == right), np.mean(relabelled == right))
    return results


def _with_means(runs):
    """The runs, and for each seed and way their mean over the sets."""
    means = []
    for plan in grid(seed=SEEDS, way=["live", "spreadsheet", "fallible", "rivals"]):
        some = where(runs, **plan)
        if len(some) == len(SETS):
            names = [name for name, value in some[0].items() if isinstance(value, float)]
            means.append({name: statistics.mean(run[name] for run in some) for name in names} | plan | {"dataset": ""})
    return [run for run in runs if run["way"] != "intervals"] + means


def labels_table(runs):
    cells = {
        "As given": mean("given"),
        "100 reviews": spread("right_100", way="live"),
        "200 reviews": spread("right_200", way="live"),
        "200 in three rounds": mean("right_200", way="spreadsheet"),
        "200, a tenth of them wrong": mean("right_200", way="fallible"),
        "The 200 highest scores": mean("score_200"),
        "cleanlab, 100": mean("cleanlab_100"),
        "cleanlab, 200": mean("cleanlab_200"),
    }
    titles = {"": "**Mean**", **TITLES}
    return table(_with_means(runs), {"Data": lambda run: titles.get(run["dataset"], f"`{run['dataset']}`")}, cells)


def intervals_table(runs):
    some = where(runs, way="intervals")
    rows = []
    for count in COUNTS:
        held = [
            f"{mean(f'{name}_covered_{count}')(some)}% ({mean(f'{name}_width_{count}', '.0f')(some)})"
            for name in ("rate", "right")
        ]
        rows.append([str(count), *held, mean(f"next_gain_{count}")(some), mean(f"next_mended_{count}")(some)])
    header = [f"Reviews, in {len(some)} runs", "Error rate", "Labels right", "Next 50: expected", "They mend"]
    return markdown(header, rows)
