"""Made-up annotators."""

import numpy as np
import pandas as pd

from tests.plain_mistakes import LABELS, ROWS, TEXTS

ACCURACIES = {"ann": 0.97, "bo": 0.9, "cy": 0.7, "dee": 0.5, "eli": 0.5}


def answers_on(truth, accuracies, each, seed=0):
    """Items, annotators and labels: `each` different annotators for every item, who err at random."""
    generator, classes = np.random.default_rng(seed), truth.max() + 1
    annotator = generator.random((len(truth), len(accuracies))).argsort(axis=1)[:, :each].ravel()
    item = np.repeat(np.arange(len(truth)), each)
    is_wrong = generator.random(len(item)) > np.array(accuracies)[annotator]
    return item, annotator, (truth[item] + is_wrong * generator.integers(1, classes, len(item))) % classes


def long_frame():
    """Three answers for each text of `plain_mistakes`."""
    item, annotator, label = answers_on((np.array(LABELS) == "good").astype(int), list(ACCURACIES.values()), 3)
    columns = {"id": 100 + item, "text": np.array(TEXTS)[item], "who": np.array(list(ACCURACIES))[annotator]}
    return pd.DataFrame({**columns, "label": np.array(["bad", "good"])[label], "seconds": np.arange(3 * ROWS)})


def wide_frame():
    """The same answers, in a column for each annotator."""
    columns = long_frame().pivot(index="id", columns="who", values="label")
    return pd.DataFrame({"text": TEXTS, **{name: columns[name].tolist() for name in ACCURACIES}})
