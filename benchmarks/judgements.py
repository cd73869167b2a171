"""Labels that are judgements: the audit alone, and with a language model's stored answers as a second opinion."""

import statistics

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score

from benchmarks.annotators import crowdlab
from benchmarks.support.cleanlab_rival import tuned_cleanlab, tuned_probabilities
from benchmarks.support.data import judgement_set, salted
from benchmarks.support.runner import grid
from benchmarks.support.tables import markdown, mean, spread, table, where
from hf_lld import audit_labels
from hf_lld.reproduce.summaries import mean_and_spread

ANSWERED = ("stance", "claims", "stars", "answers", "banking77-gpt", "mr-gpt")
# The seed draws the folds and the queue. The method was developed on others.
SEEDS, REVIEWS = (4, 5, 6), (0, 10, 30, 100, 200)
PLANS = [
    *grid(seed=SEEDS, dataset=ANSWERED, opinion=[True, False]),
    *grid(seed=SEEDS, dataset=["nli", "hate-german"], opinion=[False]),
]


def run(seed, dataset, opinion):
    rows, vectors = judgement_set(dataset)
    rows, right = rows.assign(text=salted(rows.text, seed)), rows.gold.to_numpy()
    wrong, results = rows.label.to_numpy() != right, {}
    for column, name, counts in (("label", "right", REVIEWS), ("gold", "clean", REVIEWS[:3])):
        options = {"embeddings": vectors, "second_opinion": "llm" if opinion else None}
        first = audit_labels(rows, column, **options)
        for count in counts:
            reviewed = {row: right[row] for row in first.review_queue.item[:count].tolist()}
            audit = first.with_reviews(reviewed) if count else first
            results[f"{name}_{count}"] = 100 * np.mean(np.array(audit.classes)[audit.suggested] == right)
        if column == "label":
            results |= {"given": 100 - 100 * wrong.mean(), "ap": average_precision_score(wrong, first.scores)}
            results |= _rivals(first, vectors, right, wrong, seed)
    return {name: round(float(value), 3) for name, value in results.items()}


def _rivals(audit, vectors, right, wrong, seed):
    """cleanlab with the labels alone, and its CROWDLAB with the label and the answer as two annotators."""
    labels, opinions, classes = audit.given, audit.data.opinions, np.array(audit.classes)
    probabilities = tuned_probabilities(vectors, labels, seed)
    if not audit.data.second_opinion:
        flagged, precision = tuned_cleanlab(vectors, labels, wrong, seed, probabilities=probabilities)
        relabelled = np.where(flagged, probabilities.argmax(axis=1), labels)
        return {"cleanlab": 100 * np.mean(classes[relabelled] == right), "cleanlab_ap": precision}
    answered, every = np.flatnonzero(opinions >= 0), np.arange(len(labels))
    answers = np.r_[every, answered], np.repeat([0, 1], [len(every), len(answered)]), np.r_[labels, opinions[answered]]
    consensus = (crowdlab(answers, probabilities, calibrate)[0] for calibrate in (False, True))
    return {
        "llm": 100 * np.mean((opinions >= 0) & (classes[opinions] == right)),
        "crowdlab": max(100 * np.mean(classes[each.astype(int)] == right) for each in consensus),
    }


def _with_means(runs):
    """The runs, and for each seed their mean over the six sets that have answers."""
    means = []
    for plan in grid(seed=SEEDS, opinion=[True, False]):
        if len(some := [run for run in where(runs, **plan) if run["dataset"] in ANSWERED]) == len(ANSWERED):
            names = [name for name, value in some[0].items() if isinstance(value, float)]
            means.append({name: statistics.mean(run[name] for run in some) for name in names} | plan | {"dataset": ""})
    return [run for run in runs if run["dataset"] in ANSWERED] + means


DATA = {"Data": lambda run: f"`{run['dataset']}`" if run["dataset"] else "**Mean**"}


def opinion_table(runs):
    cells = {
        "As given": mean("given"),
        "The answers alone": mean("llm"),
        "cleanlab": mean("cleanlab"),
        "CROWDLAB": mean("crowdlab"),
        "No review": mean("right_0", opinion=True),
        "10 reviews": spread("right_10", opinion=True),
        "30 reviews": spread("right_30", opinion=True),
        "200 reviews": spread("right_200", opinion=True),
        "Average precision": mean("ap", ".2f", opinion=True),
    }
    return table(_with_means(runs), DATA, cells)


def alone_table(runs):
    cells = {
        "As given": mean("given"),
        "No review": mean("right_0"),
        "10 reviews": spread("right_10"),
        "30 reviews": spread("right_30"),
        "200 reviews": spread("right_200"),
        "Average precision": mean("ap", ".2f"),
        "cleanlab's": mean("cleanlab_ap", ".2f"),
    }
    others = [run for run in runs if run["dataset"] not in ANSWERED]
    return table(where(_with_means(runs) + others, opinion=False), DATA, cells)


def clean_table(runs):
    def changed(some, count):
        shares = [100 - run[f"clean_{count}"] for run in some]
        return f"{mean_and_spread(shares, '.2f')} (at worst {max(shares):.1f})" if shares else ""

    ways = {"The audit alone": where(runs, opinion=False), "With the second opinion": where(runs, opinion=True)}
    rows = [[title, changed(some, 0), changed(some, 30)] for title, some in ways.items()]
    return markdown(["Right labels changed, %", "No review", "30 reviews"], rows)


def report(runs, folder):
    if not (means := where(_with_means(runs), dataset="")):
        return
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for opinion, title in {True: "With a language model's second opinion", False: "The audit alone"}.items():
        if some := where(means, opinion=opinion):
            right = np.array([[run[f"right_{count}"] for count in REVIEWS] for run in some])
            axes.errorbar(REVIEWS, right.mean(axis=0), right.std(axis=0), marker="o", capsize=3, label=title)
    axes.axhline(means[0]["given"], color="grey", linestyle="--", label="As given")
    axes.set(xlabel="Rows reviewed", ylabel="Labels right, %", xticks=REVIEWS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.08))
    figure.savefig(folder / "judgements.png", dpi=130)
