"""How often the default insertion model finds the right slot in a 5,000-word article, and how well it knows."""

import numpy as np

from benchmarks.support.insertion import calibration_error
from benchmarks.support.insertion_texts import empties_its_paragraph, long_questions
from benchmarks.support.rounding import use_precision
from benchmarks.support.runner import grid
from benchmarks.support.tables import markdown, share, single, table
from hf_lld.insertion.jobs.answering import CANDIDATES, SURE_ENOUGH, Inserter
from hf_lld.insertion.shortlist.choice import shortlist, slot_prior
from hf_lld.insertion.text.questions import Question
from hf_lld.reproduce.runs import Run

# The first six long articles were looked at while the settings were chosen.
ARTICLES = range(6, 46)
SENTENCES_FROM_EACH = 5
PLANS = grid(model=["fast"], precision=["float32", "bfloat16"])
FRESH_PROCESS = True


def outcome(inserter: Inserter, question: Question) -> dict[str, float]:
    (scores,) = inserter.score([question])
    (vectors,) = inserter.processor.embed([question])
    ranked = np.argsort(-scores.logits, kind="stable")
    paragraph_of = np.cumsum(["\n\n" in part for part in question.parts[:-1]])
    return {
        "is_first": ranked[0] == question.answer,
        "is_candidate": question.answer in ranked[:CANDIDATES],
        "is_shortlisted": question.answer in shortlist(slot_prior(question, vectors)),
        "has_paragraph": paragraph_of[ranked[0]] == paragraph_of[question.answer],
        "is_left_out": not scores.belongs,
        "leaves_a_trace": empties_its_paragraph(question),
        "confidence": max(scores.probabilities),
    }


def run(model: str, precision: str) -> Run:
    use_precision(precision)
    inserter = Inserter.load(model)
    outcomes = [outcome(inserter, question) for question in long_questions("test", ARTICLES, SENTENCES_FROM_EACH)]
    found = {name: np.array([one[name] for one in outcomes]) for name in outcomes[0]}
    is_first = found["is_first"]
    is_sure = found["confidence"] >= SURE_ENOUGH
    marks = {
        "The right slot is first": is_first,
        "It is among the three candidates": found["is_candidate"],
        "It is on the shortlist": found["is_shortlisted"],
        "The first slot is in the right paragraph": found["has_paragraph"],
        "A placement without a notice is right": is_first[is_sure],
        "A placement that you are asked to check is right": is_first[~is_sure],
        "The sentence is wrongly left out, as one that does not belong": found["is_left_out"],
    }
    return {
        "counts": {name: [int(some.sum()), len(some)] for name, some in marks.items()},
        "sentences_that_were_whole_paragraphs": int(found["leaves_a_trace"].sum()),
        "mean_confidence": found["confidence"].mean(),
        "calibration_error": calibration_error(found["confidence"], is_first),
    }


def placing_table(runs: list[Run]) -> str:
    def cell(run: Run, name: str) -> str:
        hits, count = run["counts"][name]
        how_often, interval = share(hits, count)
        return f"{how_often} ({interval})"

    headings = [f"In {run['precision']}, with the 95% interval" for run in runs]
    rows = [[name, *(cell(run, name) for run in runs)] for name in runs[0]["counts"]]
    return markdown(["", *headings], rows)


def calibration_table(runs: list[Run]) -> str:
    cells = {
        "Mean probability of the first slot": single("{mean_confidence:.1%}"),
        "Calibration error": single("{calibration_error:.3f}"),
    }
    return table(runs, {"Precision": "{precision}"}, cells)
