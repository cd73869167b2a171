"""The one place that decides which errors are believed, and so which labels are corrected.

The models only fit. Each decision here compares one of their statistics with a limit, and is recorded as a `Check`.
Some limits are soft: past one, trust rises from 0 to 1, and that share of the corrections is made, the surest first.
So a few rows more or less cannot turn a finding round. The limits were chosen on the development sets.

The texts alone are believed only about random errors. Errors that follow a pattern are proposed, and `pattern.py`
says what outside evidence it takes to confirm them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from hf_lld.audit.models.likelihood import LEAST_RATE, Fit, Likelihood
from hf_lld.audit.models.random_noise import FREELY_BIASED_CLASSES, NoiseFit, RandomNoise


class Limit(NamedTuple):
    """A value must be at least `limit`, or at most that for a ceiling. Trust is full once it is `ramp` beyond."""

    limit: float
    ramp: float = 0
    is_ceiling: bool = False

    def margin(self, value: float | np.ndarray) -> float | np.ndarray:
        """Say how far a value is on the right side of the limit. One that fails has a negative margin."""
        return self.limit - value if self.is_ceiling else value - self.limit


LIMITS = {
    # These ask whether the sources see the task. If they do not, no random errors are corrected.
    # The sources gain this many nats of log-likelihood over the class frequencies.
    "signal": Limit(5),
    # The encoder knows the texts' language.
    "readable": Limit(1),
    # The mean top probability for pairs of texts, whose label is often about how they relate.
    "pair_confidence": Limit(0.9),
    # How well the texts foretell which labels disagree with them. Random errors give 0.
    "predictability": Limit(0.6, is_ceiling=True),
    # A class's labels that other rows confirm, divided by 3 or by 5% of them. A class that fails is left alone.
    "confirmed": Limit(1),
    #
    # These ask whether there are random errors.
    # The share of texts with a clear class. Among many classes, a blunt softmax would pass for uniform noise.
    "decisive_share": Limit(0.97),
    # The nats gained over the fit without noise, since faint scores fit heavy noise about as well as none.
    "noise_gain": Limit(2.6, ramp=0.3),
    # The mean top probability less 1/signal. It serves for classes that are so far apart that the fit gains nothing.
    "noise_confidence": Limit(0.9, ramp=0.01),
    # The nats a row that are gained by a rate for each pair of classes, times the odds of the fit's top class.
    "transition_gain": Limit(0.25, ramp=0.25),
    # The errors that the fit finds, in standard errors of the count of disputes that it puts down to hard texts.
    "noise_size": Limit(3),
    # The share of labels that the fit finds wrong. Less than this is called undecided.
    "wrong_share": Limit(0.02),
    #
    # These ask whether there is a pattern to propose.
    # With fewer rows a class, clusters are not sought.
    "rows_per_class": Limit(20),
    # The errors that the random fit finds, divided by those that the clusters find.
    "random_part": Limit(0.55, ramp=0.2, is_ceiling=True),
    # The share of words like "The" that are tagged as entities, beyond chance, as by a rule on capitals.
    "misled_share": Limit(0.03),
    # The distinct texts whose label it would change. Fewer could not be checked by a sample, only one by one.
    "pattern_texts": Limit(10),
    #
    # These weigh outside evidence.
    # The share of rows that must change class, beyond chance, for the classes to have the user's shares.
    "prior_shift": Limit(0.02),
    # The reviews that side with a pattern, less those that side against it.
    "pattern_lead": Limit(2),
    # The validation labels that a linear model gains by learning a pattern, in standard errors.
    "validation_gain": Limit(1.5),
    # The labels mended less the labels broken among left-out reviews, in standard errors.
    "review_gain": Limit(1, ramp=1),
    # The same for the corrections that were made before any review. Below this, they must all earn their place anew.
    "corrections_hold": Limit(-1),
    # A model that has not seen a label cannot foretell a random error, so it agrees with few of the flagged labels.
    "vouched_errors": Limit(0.5, is_ceiling=True),
    # It can learn a pattern from other rows, but hardly so well that it agrees with nearly all of its labels.
    "vouched_pattern": Limit(0.95, is_ceiling=True),
    # The texts that have several annotators' answers. Half of all texts will also do.
    "overlap": Limit(30),
    #
    # These are for tags and entities.
    # The correlation of a tag with its scores. With less, "all rows have it" fits as well as the truth.
    "tag_correlation": Limit(0.4),
    # The entropy for each tag or entity, of the fit that was pushed to be sure.
    "uncertainty": Limit(0.1, is_ceiling=True),
    # The share of a tag's labels that its own rates would change. Hard texts alone account for less.
    "tag_changes": Limit(0.06),
    # The nats that a kind of error gains, beyond a price for each error that it claims.
    "error_gain": Limit(16),
    # With fewer entities the model overfits, so a correction needs precedents in other sentences.
    "entities": Limit(500),
}
# Words alone miss negation and irony, and the fit takes those misses for random errors. So it must gain more. It is
# also less sure of any class than with vectors, so a lower confidence already shows that the classes are far apart.
LIMITS_BY_WORDS = {"noise_gain": 4, "noise_size": 5, "noise_confidence": 0.86}
# Between two classes every such miss looks like a flip, so the fit must gain more still.
LIMITS_BY_WORDS_FOR_TWO = LIMITS_BY_WORDS | {"noise_gain": 6}
# No review has checked a pattern's corrections one by one, so none is more likely than this.
GUESS = 0.88
# Each is just above what clean data gained. Counts cannot tell a word's senses apart, so a rare one looks wrong.
ERROR_PRICES = {"tags": 0.035, "entities": 0.12, "entities by counts": 1.0}
# The less the sources know about names, the more their own mistakes gain by passing for errors. So an entity's price is
# at least this share of the fit's entropy for each entity.
ENTITY_PRICE_PER_ENTROPY = 0.3


class Finding(StrEnum):
    """What the labels' disagreement with the texts was put down to."""

    RANDOM = "random errors"
    SYSTEMATIC = "drift"
    PRIORS = "class shares"
    RULES = "rules"
    CROWD = "annotators"
    UNDECIDED = "undecided"
    BLIND = "blind"
    UNINFORMED = "uninformed"
    UNLABELLED = "unlabelled"

    @property
    def names_errors(self) -> bool:
        """Whether this finding says that labels are wrong, and not just that they cannot be judged."""
        return self not in (Finding.UNDECIDED, Finding.BLIND, Finding.UNINFORMED, Finding.UNLABELLED)


class Check(NamedTuple):
    """It `passed` if `value` stands to `limit` as `needs` says. `of` names what was checked, if there are several."""

    name: str
    value: float
    needs: str
    limit: float
    passed: bool
    trust: float
    of: str | None = None


@dataclass
class Policy:
    """Decides for one audit, and keeps its `checks` in order."""

    checks: list[Check] = field(default_factory=list)

    def check(self, name: str, value: float, limit: float | None = None, of: str | None = None) -> float:
        """Record a check, and return the trust that its value earns: from 0, where it fails, to 1."""
        rule = LIMITS[name]
        if limit is not None:
            rule = rule._replace(limit=limit)
        margin = float(rule.margin(float(value)))
        passed = margin >= 0
        trust = float(passed)
        if rule.ramp:
            trust = min(max(margin / rule.ramp, 0.0), 1.0)
        needs = "<=" if rule.is_ceiling else ">="
        self.checks.append(
            Check(name, round(float(value), 4), needs, round(rule.limit, 4), passed, round(trust, 2), of)
        )
        return trust

    def each(self, name: str, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Check a value for each class that `among` marks, and mark those that pass. The worst one is recorded."""
        margins = np.asarray(LIMITS[name].margin(values))
        if among.any():
            self.check(name, values[among][margins[among].argmin()])
        return among & (margins >= 0)

    def random_fit(self, model: RandomNoise, limits: Mapping[str, float]) -> tuple[NoiseFit, float]:
        """Choose among the rival fits of random noise, and say how far to trust it. `limits` replace the usual ones."""
        fit = model.uniform
        # The trust that noise has earned by likelihood alone, which carries over to a fit with transitions.
        earned = 1.0
        trust = 1.0
        if model.classes > FREELY_BIASED_CLASSES and self.check("decisive_share", model.decisive_share()):
            fit = model.sharpened()
        else:
            noiseless = model.noiseless()
            earned = self.check("noise_gain", noiseless.cost - fit.cost, limits.get("noise_gain"))
            if earned < 1:
                confidence = model.confidence(fit) - 1 / model.signal()
                trust = max(earned, self.check("noise_confidence", confidence, limits.get("noise_confidence")))
            if not trust:
                fit = noiseless

        rival = model.with_transitions(fit)
        if rival is None:
            return fit, trust
        # Classes that cannot be told apart, such as steps on a scale, gain as much, but leave the fit unsure.
        confidence = model.confidence(rival)
        gain = (fit.cost - rival.cost) / len(model.labels)
        rival_trust = self.check("transition_gain", gain * confidence / (1 - confidence + LEAST_RATE))
        if rival_trust:
            return rival, max(rival_trust, earned)
        return fit, trust

    def noise_finding(self, wrong_share: float) -> Finding:
        """Say whether a fit of random noise found enough wrong labels to name."""
        return Finding.RANDOM if self.check("wrong_share", wrong_share) else Finding.UNDECIDED

    def unconfirmed(self, kinds: np.ndarray, is_confirmed: np.ndarray, count: int) -> np.ndarray:
        """Mark the classes, tags or types that the other rows hardly ever confirm.

        One that cannot be learned looks exactly like noise, and would be relabelled away.

        Args:
            kinds: The class, tag or type of each label.
            is_confirmed: Whether the other rows predict that label.
            count: How many classes, tags or types there are.
        """
        confirmed = np.bincount(kinds, is_confirmed, count)
        sizes = np.bincount(kinds, minlength=count)
        return ~self.each("confirmed", confirmed / np.maximum(3, sizes / 20), sizes > 0)

    def review_trust(self, is_mended: np.ndarray, is_broken: np.ndarray) -> float:
        """Say how far to trust new corrections, by whether they mended or broke the labels of left-out reviews."""
        return self.check("review_gain", net_gain(is_mended, is_broken))

    def list_fits(self, likelihood: Likelihood, start: Fit, kind: str) -> tuple[Fit, Fit]:
        """Fit the noise of tags or entities. `kind` is a key of `ERROR_PRICES`.

        Returns:
            The fit with every kind of error, which ranks the labels; and the fit without the kinds that gain too
            little, which corrects them.
        """
        free = likelihood.best_fit(start)
        sharp = likelihood.sharpened(free)
        uncertainty = likelihood.uncertainty(sharp)
        if self.check("uncertainty", uncertainty):
            return sharp, sharp
        price = ERROR_PRICES[kind]
        if kind == "entities":
            price = max(price, ENTITY_PRICE_PER_ENTROPY * uncertainty)
        fit = free
        is_ruled_out = np.zeros(len(fit.rates), dtype=bool)
        for rate in np.argsort(fit.rates * likelihood.chances):
            if likelihood.least[rate] or not likelihood.chances[rate]:
                continue
            errors = fit.rates[rate] * likelihood.chances[rate]
            without = is_ruled_out | (np.arange(len(fit.rates)) == rate)
            rival = likelihood.best_fit(fit, without) if errors >= 1 else fit
            gain = rival.cost - fit.cost - price * errors
            if not self.check("error_gain", gain, of=likelihood.names[rate]):
                fit = rival._replace(rates=np.where(without, LEAST_RATE, rival.rates))
                is_ruled_out = without
        return free, fit


def net_gain(is_mended: np.ndarray, is_broken: np.ndarray) -> float:
    """Return how many more labels were mended than broken, in standard errors, as McNemar's test does."""
    mended = int(np.count_nonzero(is_mended))
    broken = int(np.count_nonzero(is_broken))
    return (mended - broken) / max(mended + broken, 1) ** 0.5


def trusted(
    posterior: np.ndarray, fallback: np.ndarray, labels: np.ndarray, trust: float, most: float = 1
) -> np.ndarray:
    """Move from the `fallback` probabilities to the `posterior`, for the surest share `trust` of its corrections.

    Those rows move by the fraction `most`. The others move by under a half, which changes no label.
    """
    doubt = np.where(labels >= 0, 1 - posterior[np.arange(len(labels)), labels], 1)
    is_taken = _surest_share(doubt, doubt[(doubt > 0.5) & (labels >= 0)], trust)
    weights = np.where(is_taken, most, trust / 2).astype(np.float32)[:, None]
    return fallback + weights * (posterior - fallback)


def _surest_share(doubt: np.ndarray, candidates: np.ndarray, share: float) -> np.ndarray:
    """Mark the rows whose doubt is among the highest `share` of the candidates' doubts."""
    if share == 1:
        return np.ones(len(doubt), dtype=bool)
    if share == 0 or len(candidates) == 0:
        return np.zeros(len(doubt), dtype=bool)
    return doubt >= np.quantile(candidates, 1 - share)
