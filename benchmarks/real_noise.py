"""What the audit's labels are worth on real noise, and what they cost on clean data, by a linear model's accuracy."""

import gzip
import json
import statistics
from collections import Counter
from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.support.cleanlab_rival import tuned_cleanlab
from benchmarks.support.data import TITLES, clean_set, data_path, real_set
from benchmarks.support.runner import grid
from benchmarks.support.tables import markdown, mean, spread, table, where
from hf_lld import audit_labels, load_dataset
from hf_lld.audit.api import with_validation
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.features.encoder import embed_texts
from hf_lld.labels.noise import flip_labels, symmetric_transition
from hf_lld.labels.reading.tables import read_rows
from hf_lld.labels.texts import LabelledTexts
from hf_lld.reproduce.summaries import mean_and_spread

SEVEN = ("agnews", "trec", "youtube", "sms", "imdb-rules", "mr-one-worker", "semeval-mixtral")
HARD, UNSEEN = ("banking77", "chemprot", "sst5"), ("goemotions", "arxiv")
CAREFUL = ("senti4sd", "phrasebank", "scicite", "support")
HARD_AND_NOISY = ("chemprot", "yoruba")
# The method was developed on other splits.
SEEDS = (201, 202, 203)
MAX_ROWS, TRAINING_SHARE, RAREST_SHARE, FLIPPED_SHARE = 4_800, 0.75, 0.15, 0.3
CONDITIONS = {
    "Noisy": {"labels": "noisy", "skewed": False},
    "Noisy, skewed": {"labels": "noisy", "skewed": True},
    "Clean": {"labels": "clean", "skewed": False},
    "Clean, skewed": {"labels": "clean", "skewed": True},
    "30% flipped": {"labels": "flipped", "skewed": False},
}
METHODS = {
    "cleanlab": "cleanlab's flagged rows dropped",
    "default": "**The default**, with no evidence",
    "guess": "`--errors guess`",
    "shares": "`--class-shares`, the true ones",
    "reviewed_10": "**10 rows of the queue reviewed**",
    "reviewed_30": "**30 reviewed**",
    "reviewed_200": "200 reviewed",
    "cleanlab_10": "cleanlab with the same 10 reviews",
    "cleanlab_30": "cleanlab with the same 30",
    "alone_10": "10 random reviewed rows alone",
    "alone_30": "30 alone",
    "alone_200": "200 alone",
    "right": "All labels right",
}
VALIDATION_ROWS = 300
VALIDATION_METHODS = {
    "validated": "**The default**, with them as validation rows",
    "validated_added": "The same, and then also trained on them",
    "given_added": "The labels as given, and those rows",
    "cleanlab_added": "cleanlab, and those rows",
    "validation_alone": "Those rows alone",
}
PLANS = [
    *(plan | condition for condition in CONDITIONS.values() for plan in grid(dataset=SEVEN, seed=SEEDS)),
    *grid(dataset=HARD + UNSEEN, seed=SEEDS, labels=["clean"], skewed=[False, True]),
    *grid(dataset=CAREFUL, seed=SEEDS, labels=["clean"], skewed=[False]),
    *grid(dataset=HARD_AND_NOISY, seed=SEEDS, labels=["noisy"], skewed=[False]),
]


@cache
def labelled_set(name):
    """Texts, their given labels and the right ones."""
    if name == "banking77":
        texts, truth = clean_set(name)
    elif name == "sst5":
        rows = load_dataset("sst1", phrases=False)["train"]
        texts, truth = rows["text"][:], np.array(rows["label"][:])
    elif name in CAREFUL:
        rows = read_rows(data_path(f"clean/{name}.csv"))
        texts, truth = list(rows.texts), rows.given
    elif name in UNSEEN:
        texts, names = zip(*(_single_emotions() if name == "goemotions" else _arxiv_openings()), strict=True)
        texts, truth = texts[:MAX_ROWS], np.unique(names[:MAX_ROWS], return_inverse=True)[1]
    else:
        return real_set(name)
    return texts, truth, truth


def _single_emotions():
    rows = map(json.loads, data_path("multilabel/goemotions/train.jsonl").read_bytes().splitlines())
    return [(row["text"], row["labels"][0]) for row in rows if len(row["labels"]) == 1]


def _arxiv_openings():
    """The first 30 words of abstracts from the ten commonest primary categories."""
    with gzip.open(data_path("arxiv/abstracts.jsonl.gz")) as file:
        rows = [(" ".join(row["abstract"].split()[:30]), row["categories"].split()[0]) for row in map(json.loads, file)]
    common = dict(Counter(category for _, category in rows).most_common(10))
    return [row for row in rows if row[1] in common]


class Split:
    """One split of a set: the rows to train on, their labels, and a linear model that is scored on the other rows."""

    def __init__(self, dataset, seed, labels, skewed):
        self.texts, noisy, self.truth = labelled_set(dataset)
        self.vectors = embed_texts(self.texts, DEFAULT_ENCODER)
        # Yoruba gets the encoder that `auto` chooses.
        self.encoder = "auto" if dataset == "yoruba" else DEFAULT_ENCODER
        self.seed = seed
        classes = self.truth.max() + 1
        generator = np.random.default_rng(seed)
        rows = generator.permutation(len(self.truth))[:MAX_ROWS]
        if skewed:
            kept_share = generator.permutation(np.geomspace(1, RAREST_SHARE, classes))
            rows = rows[generator.random(len(rows)) < kept_share[self.truth[rows]]]
        self.rows, self.scored = np.split(rows, [int(TRAINING_SHARE * len(rows))])
        flipped = flip_labels(self.truth, symmetric_transition(FLIPPED_SHARE, classes), seed=seed)
        self.given = {"noisy": noisy, "clean": self.truth, "flipped": flipped}[labels]
        self.features = self.vectors - self.vectors[self.rows].mean(axis=0)
        self.features /= np.linalg.norm(self.features, axis=1, keepdims=True)

    def accuracy(self, rows, targets, strength=3):
        if len(set(targets)) == 1:
            return 100 * np.mean(self.truth[self.scored] == targets[0])
        model = LogisticRegression(C=strength, tol=1e-3).fit(self.features[rows], targets)
        return 100 * model.score(self.features[self.scored], self.truth[self.scored])

    def accuracy_alone(self, rows):
        """A model of some rightly labelled rows gets its best penalty, picked with the answers in hand."""
        return max(self.accuracy(rows, self.truth[rows], strength) for strength in (3, 30, 300))

    def audit(self, rows, **options):
        return audit_labels([self.texts[row] for row in rows], self.given[rows], encoder=self.encoder, **options)

    def cleanlab(self, rows, class_weight=None):
        wrong = self.given[rows] != self.truth[rows]
        return tuned_cleanlab(self.vectors[rows], self.given[rows], wrong, self.seed, class_weight)


def run(dataset, seed, labels, skewed):
    split = Split(dataset, seed, labels, skewed)
    rows = split.rows
    given = split.given[rows]
    right = split.truth[rows]
    wrong = given != right
    first = split.audit(rows)
    queue = first.review_queue.item
    audits = {"default": first, "guess": split.audit(rows, errors="guess")}
    for count in (10, 30, 200):
        audits[f"reviewed_{count}"] = first.with_reviews({row: right[row] for row in queue[:count]})
    if dataset in SEVEN:
        counts = np.bincount(right, minlength=split.truth.max() + 1)
        audits["shares"] = split.audit(rows, class_shares={name: max(counts[int(name)], 1) for name in first.classes})

    results = {"given": split.accuracy(rows, given), **_counts(first, audits["reviewed_200"], wrong)}
    accuracies = {name: split.accuracy(rows, audit.suggested_labels) for name, audit in audits.items()}
    if dataset in SEVEN or wrong.any():
        flagged, precision = split.cleanlab(rows)
        accuracies["right"] = split.accuracy(rows, right)
        accuracies["cleanlab"] = split.accuracy(rows[~flagged], given[~flagged])
        for count in (10, 30):
            is_reviewed = np.isin(np.arange(len(rows)), queue[:count])
            kept = is_reviewed | ~flagged
            accuracies[f"cleanlab_{count}"] = split.accuracy(rows[kept], np.where(is_reviewed, right, given)[kept])
        # The rows are in a random order.
        accuracies |= {f"alone_{count}": split.accuracy_alone(rows[:count]) for count in (10, 30, 200)}
    if wrong.any():
        results["ap"] = average_precision_score(wrong, first.scores)
        results["cleanlab_ap"] = precision
        results["balanced_ap"] = split.cleanlab(rows, "balanced")[1]
    results |= {name: value - results["given"] for name, value in accuracies.items()}
    results |= _with_validation_rows(split, with_rivals=dataset in SEVEN)
    return {name: round(float(value), 3) for name, value in results.items()}


def _counts(first, reviewed, wrong):
    """What the audit says of the wrong labels before any review, and after 200."""
    low, high = reviewed.summary["noise_rate_interval"]
    return {
        "true_rate": 100 * wrong.mean(),
        "flagged": 100 * first.flagged.mean(),
        "proposed": 100 * first.summary["pattern"]["rows"] / len(wrong),
        "sure": np.sum(first.scores > 0.9),
        "sure_wrong": np.sum(first.scores[wrong] > 0.9),
        "interval_width": 100 * (high - low),
        "covered": 100 * (low <= round(wrong.mean(), 4) <= high),
    }


def _with_validation_rows(split, with_rivals):
    """Take rightly labelled rows out of the training rows. The gains are over the labels of the rest, as given."""
    trusted, rows = np.split(split.rows, [VALIDATION_ROWS])
    names = [str(label) for label in range(split.truth.max() + 1)]
    validation = LabelledTexts.of([split.texts[row] for row in trusted], split.truth[trusted], names)
    labels = np.array(with_validation(split.audit(rows), validation).suggested_labels)

    def accuracy_with_trusted(rows, labels):
        return split.accuracy(np.append(rows, trusted), np.append(labels, split.truth[trusted]))

    accuracies = {"validated": split.accuracy(rows, labels)}
    if with_rivals:
        kept = rows[~split.cleanlab(rows)[0]]
        accuracies["validated_added"] = accuracy_with_trusted(rows, labels)
        accuracies["given_added"] = accuracy_with_trusted(rows, split.given[rows])
        accuracies["cleanlab_added"] = accuracy_with_trusted(kept, split.given[kept])
        accuracies["validation_alone"] = split.accuracy_alone(trusted)
    as_given = split.accuracy(rows, split.given[rows])
    return {name: value - as_given for name, value in accuracies.items()}


def _of_seven(runs, **condition):
    return [run for run in where(runs, **condition) if run["dataset"] in SEVEN]


def _over_sets(runs, result, form):
    """The mean over the sets, ± its standard deviation over the seeds."""
    by_seed = [[run[result] for run in where(runs, seed=seed) if result in run] for seed in SEEDS]
    return mean_and_spread([statistics.mean(values) for values in by_seed if values], form)


def _gain_rows(runs, methods, form="+.1f"):
    return [
        [title, *(_over_sets(_of_seven(runs, **condition), result, form) for condition in CONDITIONS.values())]
        for result, title in methods.items()
    ]


def gain_table(runs):
    as_given = _gain_rows(runs, {"given": "Accuracy as given"}, ".1f")
    return markdown(["Labels trained on", *CONDITIONS], as_given + _gain_rows(runs, METHODS))


def validation_table(runs):
    return markdown([f"With {VALIDATION_ROWS} right rows", *CONDITIONS], _gain_rows(runs, VALIDATION_METHODS))


def sets_table(runs):
    cells = {
        "Wrong, %": mean("true_rate", ".0f"),
        "In the pattern, %": mean("proposed", ".0f"),
        "Average precision": mean("ap", ".2f"),
        "cleanlab's": mean("cleanlab_ap", ".2f"),
        "cleanlab's, balanced": mean("balanced_ap", ".2f"),
        "No evidence": spread("default", "+.1f"),
        "`--errors guess`": spread("guess", "+.1f"),
        "10 reviews": spread("reviewed_10", "+.1f"),
        "30 reviews": spread("reviewed_30", "+.1f"),
        "Validation rows": spread("validated", "+.1f"),
    }
    return table(where(runs, **CONDITIONS["Noisy"]), {"Data": lambda run: TITLES[run["dataset"]]}, cells)


def clean_table(runs):
    clean = where(runs, labels="clean")
    titles = {"default": "No evidence", "reviewed_10": "10 reviews", "reviewed_30": "30 reviews"}
    titles |= {"validated": "Validation rows", "guess": "`--errors guess`"}
    rows = [
        [title, mean(result, "+.2f")(clean), format(min(run[result] for run in clean), "+.1f")]
        for result, title in titles.items()
    ]
    return markdown([f"{len(clean)} runs on right labels", "Mean", "Worst"], rows)


def ranking_table(runs):
    rows = []
    for title, condition in CONDITIONS.items():
        some = _of_seven(runs, **condition)
        if not some:
            continue
        precisions = [_over_sets(some, result, ".2f") for result in ("ap", "cleanlab_ap", "balanced_ap")]
        sure, sure_wrong = (sum(run[name] for run in some) for name in ("sure", "sure_wrong"))
        coverage = f"{mean('covered', '.0f')(some)}% ({mean('interval_width', '.0f')(some)})"
        rows.append([title, *precisions, f"{sure_wrong:,.0f} of {sure:,.0f}", coverage])
    header = ["Labels", "Audit", "cleanlab", "Balanced", "Wrong, of rows above 0.9", "Interval after 200 reviews"]
    return markdown(header, rows)
