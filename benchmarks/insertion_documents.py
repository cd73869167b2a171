"""How well the default insertion model tells whether a sentence belongs, and fills a text's gaps."""

from itertools import islice

import numpy as np

from benchmarks.support.insertion import held_out_questions
from benchmarks.support.insertion_texts import GAPS, gapped_texts
from benchmarks.support.runner import grid
from benchmarks.support.tables import shares_table
from hf_lld.insertion.jobs.answering import Inserter
from hf_lld.insertion.jobs.scoring import with_foreign_sentences
from hf_lld.insertion.text.markers import slot_name
from hf_lld.reproduce.runs import Run

FOREIGN_SENTENCES = 128
GAPPED_TEXTS = 24

Marks = dict[str, list[bool]]


def fit() -> Marks:
    inserter, own = Inserter.load("fast", cache=True), held_out_questions()
    foreign = with_foreign_sentences(own[:FOREIGN_SENTENCES], own)
    return {
        "`fit` turns away a sentence from another document": [one.fit < 0.5 for one in inserter.score(foreign)],
        "`fit` turns away the passage's own": [one.fit < 0.5 for one in inserter.score(own)],
    }


def gapped() -> Marks:
    inserter, marks = Inserter.load("fast", cache=True), {}
    for origin, name in (("same", "the same article"), ("another", "another")):
        texts = list(islice(gapped_texts("test", origin), GAPPED_TEXTS))
        joint, by_gap, by_sentence = [], [], []
        for text in texts:
            (answer,) = inserter.answer([text])
            chances = np.array(answer["probabilities"])
            joint += [answer["slots"][gap] == slot_name(gap) for gap in range(GAPS)]
            by_gap += list((chances.T * answer["fit"]).argmax(axis=1) == range(GAPS))
            by_sentence += list(chances[:GAPS].argmax(axis=1) == range(GAPS))
        marks[f"Five of seven sentences are placed jointly, with two spare ones from {name}"] = joint
        marks[f"Each gap chooses among those seven by itself, with spare ones from {name}"] = by_gap
    return {**marks, "Each of the five chooses its gap by itself, with no spare ones": by_sentence}


TASKS = {task.__name__: task for task in (fit, gapped)}
PLANS = grid(task=TASKS)


def run(task: str) -> Run:
    return {"counts": {name: [int(sum(marks)), len(marks)] for name, marks in TASKS[task]().items()}}


def documents_table(runs: list[Run]) -> str:
    return shares_table(runs)
