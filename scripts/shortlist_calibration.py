"""Fit the constants that turn scores into probabilities in a long document, on Wikipedia's validation articles.

It prints `POOLING_WEIGHTS` for hf_lld/insertion/shortlist/choice.py and `MISPLACED_WEIGHTS` for
hf_lld/insertion/jobs/misplaced.py. It takes about twelve minutes on one core.

Run: BENCHMARK_DATA=DIR python -m scripts.shortlist_calibration
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from tqdm.auto import tqdm

from benchmarks.support.insertion_texts import empties_its_paragraph, long_questions, section_questions
from hf_lld.insertion.jobs.answering import Inserter
from hf_lld.insertion.jobs.misplaced import PLACES_TRIED, evidence_of_misplacing
from hf_lld.insertion.jobs.scoring import slot_logits
from hf_lld.insertion.shortlist.choice import pooled, shortlist, slot_prior
from hf_lld.insertion.text.questions import Question

LONG_ARTICLES = range(51)
SENTENCES_FROM_EACH = 2
SECTIONS = 40
SECTION_WORDS = 800
# More slots are read than a shortlist has, so that other sizes can be compared on the same readings.
SLOTS_READ = 24


@dataclass(frozen=True)
class Example:
    """The scores of one sentence's slots.

    Args:
        logits: The network's.
        prior: The ranker's.
        answer: The right slot, which was read even if it is not on the shortlist.
        stray: A wrong slot that was drawn at random and read too. It stands for the place of a misplaced sentence.
    """

    logits: np.ndarray
    prior: np.ndarray
    answer: int
    stray: int


def validation_questions() -> list[Question]:
    """Return sentences from whole articles and from sections, so that the constants suit both."""
    questions = [
        *long_questions("validation", LONG_ARTICLES, SENTENCES_FROM_EACH),
        *section_questions("validation", SECTIONS, SECTION_WORDS),
    ]
    return [one for one in questions if one.slot_count > SLOTS_READ and not empties_its_paragraph(one)]


def read_example(inserter: Inserter, question: Question) -> Example:
    """Score the ranker's best slots for a question, its right slot and a stray one."""
    (vectors,) = inserter.processor.embed([question])
    prior = slot_prior(question, vectors)
    wrong_slots = [slot for slot in range(question.slot_count) if slot != question.answer]
    stray = random.Random(question.sentence).choice(wrong_slots)
    asked = replace(question, shortlist=shortlist(prior, SLOTS_READ, required=(question.answer, stray)))
    (logits,) = slot_logits(inserter.model, inserter.processor.features([asked], [vectors]))
    return Example(logits, prior, question.answer, stray)


def fit_pooling(examples: Sequence[Example]) -> np.ndarray:
    """Return the weights that make the right slots most likely."""

    def log_loss(weights: np.ndarray) -> float:
        return -np.mean([pooled(one.logits, one.prior, shortlist(one.prior), weights)[one.answer] for one in examples])

    return minimize(log_loss, [1.0, 1.0]).x


def fit_misplacing(examples: Sequence[Example], pooling: Sequence[float]) -> np.ndarray:
    """Return the slope and the intercept that best tell a sentence in a stray slot from one in its right slot."""

    def evidence(one: Example, present: int) -> list[float]:
        read = shortlist(one.prior, PLACES_TRIED, required=[present])
        return [evidence_of_misplacing(pooled(one.logits, one.prior, read, pooling), present)]

    sound = [evidence(one, one.answer) for one in examples]
    misplaced = [evidence(one, one.stray) for one in examples]
    regression = LogisticRegression(C=1e4).fit([*sound, *misplaced], [False] * len(sound) + [True] * len(misplaced))
    return np.array([regression.coef_.item(), regression.intercept_.item()])


if __name__ == "__main__":
    fast = Inserter.load("fast", cache=True)
    examples = [read_example(fast, question) for question in tqdm(validation_questions(), "Reading")]
    pooling = fit_pooling(examples).round(2)
    print("POOLING_WEIGHTS =", tuple(pooling.tolist()))
    print("MISPLACED_WEIGHTS =", tuple(fit_misplacing(examples, pooling).round(2).tolist()))
