"""Fit the constants that turn scores into probabilities in a long document, on Wikipedia's validation articles.

It prints `POOLING_WEIGHTS` for hf_lld/insertion/shortlist/choice.py and `MISPLACED_WEIGHTS` for
hf_lld/insertion/jobs/misplaced.py. It takes about 25 minutes on one core.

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
from hf_lld.insertion.jobs.scoring import plain_scores, slot_logits
from hf_lld.insertion.shortlist.choice import SHORTLIST_SIZE, PoolingWeights, pooled, shortlist, slot_prior
from hf_lld.insertion.text.questions import Question

LONG_ARTICLES = range(51)
SENTENCES_FROM_EACH = 6
# Some sentences are read at more slots than a shortlist has, so that other sizes can be compared on them.
WIDE_SIZE = 24
WIDELY_READ_FROM_EACH = 2
SECTIONS = 40
SECTION_WORDS = 800


@dataclass(frozen=True)
class Example:
    """The scores of one sentence's slots, as `pooled` takes them, and its right slot."""

    logits: np.ndarray
    plain_scores: np.ndarray
    prior: np.ndarray
    answer: int

    def pooled(self, weights: PoolingWeights, size: int = SHORTLIST_SIZE, required: Sequence[int] = ()) -> np.ndarray:
        return pooled(self.logits, self.plain_scores, self.prior, shortlist(self.prior, size, required), weights)


def suitable(questions: Sequence[Question]) -> list[Question]:
    return [one for one in questions if one.slot_count > WIDE_SIZE and not empties_its_paragraph(one)]


def stray_slot(question: Question) -> int:
    """Return a wrong slot at random. It stands for the place of a misplaced sentence."""
    wrong_slots = [slot for slot in range(question.slot_count) if slot != question.answer]
    return random.Random(question.sentence).choice(wrong_slots)


def read_example(inserter: Inserter, question: Question, size: int, required: Sequence[int] = ()) -> Example:
    """Score the ranker's `size` best slots for a question, and the `required` ones."""
    (vectors,) = inserter.processor.embed([question])
    prior = slot_prior(question, vectors)
    asked = replace(question, shortlist=shortlist(prior, size, required))
    (row,) = inserter.processor.features([asked], [vectors])
    (logits,) = slot_logits(inserter.model, [row])
    # In float32 the optimiser's small steps would be rounded away.
    return Example(logits.astype(float), plain_scores(row["evidence"]).astype(float), prior, question.answer)


def fit_pooling(examples: Sequence[Example]) -> PoolingWeights:
    """Return the weights that make the right slots most likely."""

    def log_loss(values: np.ndarray) -> float:
        return -np.mean([one.pooled(PoolingWeights(*values))[one.answer] for one in examples])

    start = PoolingWeights(network=1.0, language_model=0.0, ranker=1.0, ranker_odds=1.0, entropy=0.0, intercept=0.0)
    return PoolingWeights(*minimize(log_loss, start).x.round(2).tolist())


def fit_misplacing(examples: Sequence[Example], strays: Sequence[int], weights: PoolingWeights) -> tuple[float, float]:
    """Return the slope and the intercept that best tell a sentence in a stray slot from one in its right slot."""

    def evidence(one: Example, present: int) -> list[float]:
        return [evidence_of_misplacing(one.pooled(weights, PLACES_TRIED, required=[present]), present)]

    sound = [evidence(one, one.answer) for one in examples]
    misplaced = [evidence(one, stray) for one, stray in zip(examples, strays, strict=True)]
    regression = LogisticRegression(C=1e4).fit([*sound, *misplaced], [False] * len(sound) + [True] * len(misplaced))
    return round(regression.coef_.item(), 2), round(regression.intercept_.item(), 2)


def main() -> None:
    fast = Inserter.load("fast", cache=True)
    sections = section_questions("validation", SECTIONS, SECTION_WORDS)
    widely_read = suitable([*long_questions("validation", LONG_ARTICLES, WIDELY_READ_FROM_EACH), *sections])
    from_articles = suitable(list(long_questions("validation", LONG_ARTICLES, SENTENCES_FROM_EACH)))
    others = [one for one in from_articles if one not in widely_read]

    wide = [read_example(fast, one, WIDE_SIZE, (one.answer, stray_slot(one))) for one in tqdm(widely_read, "Reading")]
    narrow = [read_example(fast, one, SHORTLIST_SIZE) for one in tqdm(others, "Reading")]
    weights = fit_pooling([*wide, *narrow])
    print("POOLING_WEIGHTS =", weights)
    print("MISPLACED_WEIGHTS =", fit_misplacing(wide, list(map(stray_slot, widely_read)), weights))


if __name__ == "__main__":
    main()
