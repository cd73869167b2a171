"""Random noise, by forward correction: a softmax over the weighted scores, and then a noise matrix.

The softmax gives a row's true class, and the noise matrix turns that into its given label. A transition is a pair of
classes (true, given) with an error rate of its own. All other pairs share one rate.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import entr, log_softmax, softmax

from hf_lld.audit.models.noise_matrix import off_diagonal, uniform_noise

MAX_ROWS = 50_000
MAX_CELLS = 1_000_000
LOGIT_RANGE = 25
# These bound the odds of a wrong label against the right one.
MIN_ODDS = 1e-5
MAX_ODDS = 0.95
# These are the standard deviations of weak priors, which keep the fit finite on small or separable data.
WEIGHT_SCALE = 5.0
BIAS_SCALE = 1.0
# With more classes than this, free biases would learn the very labels that were flipped, and so hide the noise.
FREELY_BIASED_CLASSES = 20
DECISIVE_SHARPENING = 2.0
MIN_ROWS_PER_TRANSITION = 5


@dataclass(frozen=True)
class NoiseFit:
    """One fit of the softmax and the noise matrix.

    Attributes:
        weights: A weight for each array of scores.
        bias: A bias for each class.
        noise_matrix: `[true, given]`.
        cost: The negative log-likelihood, with the priors' penalties.
        least_weights: The lower bound on the weights, which also holds for any fit that starts from this one.
    """

    weights: np.ndarray
    bias: np.ndarray
    noise_matrix: np.ndarray
    cost: float = np.inf
    least_weights: np.ndarray | float = 0.0

    def pred_probs(self, scores: np.ndarray) -> np.ndarray:
        """Return the probability of each true class, `(rows, classes)`, before a row's own label is seen."""
        logits = np.tensordot(self.weights.astype(scores.dtype), scores, axes=1)
        logits += self.bias.astype(scores.dtype)
        # The logits are bounded, so that no label is ever impossible.
        return softmax(np.maximum(logits - logits.max(axis=1, keepdims=True), -LOGIT_RANGE), axis=1)


@dataclass(frozen=True, eq=False)
class RandomNoise:
    """The fit in which all wrong labels are equally likely, and the means to make rival fits to the same rows.

    Attributes:
        scores: `(arrays, rows, classes)`: the sources' out-of-sample scores.
        labels: Each row's given class.
        log_priors: The log of each class's share of the labels, near which its bias is held.
        hard_start: A guess that puts the texts' disagreement with the labels down to hard texts.
        noisy_start: A guess that puts it down to noise.
        uniform: The better of the fits of uniform noise from those two.
    """

    scores: np.ndarray
    labels: np.ndarray
    log_priors: np.ndarray
    hard_start: NoiseFit
    noisy_start: NoiseFit
    uniform: NoiseFit

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray) -> Self:
        """Fit uniform noise to the rows' `scores` and `labels`. Of many rows, in random order, the first are used."""
        classes = scores.shape[2]
        log_priors = _log_class_shares(labels, classes)
        limit = min(MAX_ROWS, MAX_CELLS // classes)
        scores = scores[:, :limit]
        labels = labels[:limit]
        even_weights = 1 / _spreads(scores) / len(scores)
        disagreement = float(np.mean(np.tensordot(even_weights, scores, axes=1).argmax(axis=1) != labels))
        # The likelihood is a long, nearly flat ridge from "hard texts, no noise" to "easy texts, all errors are noise".
        # The optimiser can stall on it, so it starts once near each end.
        hard_start = NoiseFit(even_weights, log_priors, uniform_noise(0.1 * disagreement, classes))
        noisy_start = NoiseFit(2 * even_weights, log_priors, uniform_noise(0.9 * disagreement, classes))
        likelihood = _Likelihood.of(scores, labels, log_priors)
        fits = [likelihood.maximise(hard_start), likelihood.maximise(noisy_start)]
        return cls(scores, labels, log_priors, hard_start, noisy_start, min(fits, key=lambda fit: fit.cost))

    @property
    def classes(self) -> int:
        return self.scores.shape[2]

    def signal(self) -> float:
        """Return the log-likelihood, in nats, that the uniform fit gains over guessing by the class shares."""
        entropy = entr(np.bincount(self.labels) / len(self.labels)).sum()
        return len(self.labels) * entropy - self.uniform.cost

    def faint(self) -> NoiseFit:
        """Return a stand-in for a fit, with small weights and no noise. It still ranks the rows, and flags none."""
        return NoiseFit(self.hard_start.weights / 10, self.log_priors, np.eye(self.classes))

    def noiseless(self) -> NoiseFit:
        """Fit the softmax alone, as if no label were wrong."""
        return _Likelihood.of(self.scores, self.labels, self.log_priors).maximise(self.hard_start, allows_noise=False)

    def decisive_share(self) -> float:
        """Return the share of the rows whose top class leads the next by more than the spread of the others' logits."""
        logits = np.partition(np.tensordot(self.uniform.weights, self.scores, axes=1), -2, axis=1)
        leads = logits[:, -1] - logits[:, -2]
        return float(np.mean(leads > logits[:, :-1].std(axis=1)))

    def sharpened(self) -> NoiseFit:
        """Fit uniform noise again, with weights that must be larger, so that doubt about a class cannot explain it."""
        weights = DECISIVE_SHARPENING * self.uniform.weights
        start = NoiseFit(weights, self.log_priors, self.noisy_start.noise_matrix, least_weights=weights)
        return _Likelihood.of(self.scores, self.labels, self.log_priors).maximise(start)

    def with_transitions(self, fit: NoiseFit) -> NoiseFit | None:
        """Extend a `fit` by a rate for each pair of classes that is often confused. Return `None` if there is none."""
        confusion = np.zeros((self.classes, self.classes))
        np.add.at(confusion, (fit.pred_probs(self.scores).argmax(axis=1), self.labels), 1)
        transitions = _frequent_confusions(confusion)
        if not transitions.any():
            return None
        observed_rates = (confusion + 1 / self.classes) / (confusion.sum(axis=1, keepdims=True) + 1)
        start = replace(fit, noise_matrix=np.where(transitions, observed_rates / 2, fit.noise_matrix))
        return _Likelihood.of(self.scores, self.labels, self.log_priors, transitions).maximise(start)

    def confidence(self, fit: NoiseFit) -> float:
        """Return the mean probability that a `fit` gives each row's likeliest class."""
        return float(fit.pred_probs(self.scores).max(axis=1).mean())


def _log_class_shares(labels: np.ndarray, classes: int) -> np.ndarray:
    """Return the log of each class's smoothed share of the labels.

    Among many classes, the differences that chance explains are shrunk away, by the James-Stein estimator. They
    would otherwise tell which labels were flipped, and so hide the noise.
    """
    counts = np.bincount(labels, minlength=classes) + 0.5
    log_counts = np.log(counts)
    if classes <= FREELY_BIASED_CLASSES:
        return log_softmax(log_counts)
    variance_by_chance = np.mean(1 / counts)
    shrinkage = max(1 - variance_by_chance / max(log_counts.var(), 1e-9), 0)
    return log_softmax(shrinkage * log_counts)


def _spreads(scores: np.ndarray) -> np.ndarray:
    """Return the standard deviation of each array of scores, kept above 0."""
    return np.maximum(scores.std(axis=(1, 2), dtype=np.float64), 1e-6)


def _frequent_confusions(confusion: np.ndarray) -> np.ndarray:
    """Mark the cells off a confusion matrix's diagonal that have clearly more rows than uniform noise would give."""
    wrong = off_diagonal(confusion)
    expected = confusion.sum(axis=1, keepdims=True) * wrong.sum() / confusion.sum() / (len(confusion) - 1)
    return (wrong >= MIN_ROWS_PER_TRANSITION) & (wrong > expected + 3 * np.sqrt(expected) + 2)


class _Parameters(NamedTuple):
    """A value for each of the optimiser's parameters, such as its start, its bound or the cost's gradient by it.

    The noise matrix is held as the odds of wrong labels against the right one.

    Attributes:
        weights: For each array of scores, once that is scaled to a spread of 1.
        bias: For each class.
        shared_odds: A single one, for all wrong labels together, as far as they are no transition.
        transition_odds: For each transition.
    """

    weights: np.ndarray
    bias: np.ndarray
    shared_odds: np.ndarray
    transition_odds: np.ndarray


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """The likelihood of some rows' labels, under a noise matrix with certain transitions.

    Its arrays put the classes before the rows, since NumPy is slow to reduce over a short last axis.

    Attributes:
        scaled_scores: `(arrays, classes * rows)`: each array of scores, divided by its spread.
        spreads: Those spreads.
        labels: Each row's given class.
        has_label: `(classes, rows)`: 1 where the row has that label.
        log_priors: The centre of the prior on the biases.
        transitions: Marks the cells of the noise matrix that have a rate of their own.
        is_shared: Marks the other cells off its diagonal, which share one rate.
    """

    scaled_scores: np.ndarray
    spreads: np.ndarray
    labels: np.ndarray
    has_label: sparse.csr_array
    log_priors: np.ndarray
    transitions: np.ndarray
    is_shared: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, labels: np.ndarray, log_priors: np.ndarray, transitions: np.ndarray | None = None
    ) -> Self:
        """Lay out `scores`, `(arrays, rows, classes)`, for the optimiser. By default there are no transitions."""
        arrays, rows, classes = scores.shape
        if transitions is None:
            transitions = np.zeros((classes, classes), dtype=bool)
        spreads = _spreads(scores)
        scaled = np.ascontiguousarray((scores / spreads[:, None, None]).transpose(0, 2, 1), dtype=np.float32)
        has_label = sparse.csr_array((np.ones(rows, np.float32), (labels, np.arange(rows))), shape=(classes, rows))
        is_shared = ~np.eye(classes, dtype=bool) & ~transitions
        return cls(scaled.reshape(arrays, -1), spreads, labels, has_label, log_priors, transitions, is_shared)

    @property
    def classes(self) -> int:
        return len(self.log_priors)

    @property
    def bias_scale(self) -> float:
        """The standard deviation of the prior on a bias, which is tighter among many classes."""
        return BIAS_SCALE * min(1, FREELY_BIASED_CLASSES / self.classes)

    def maximise(self, start: NoiseFit, allows_noise: bool = True) -> NoiseFit:
        """Find the likeliest fit from a `start`, by L-BFGS-B. Without `allows_noise`, the shared rate stays near 0."""
        lower, upper = self._bounds(start.least_weights, allows_noise)
        units = self._units()

        def cost_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the penalised cost and its gradient, at parameters that are measured in `units`."""
            cost, gradient = self._cost_and_gradient(self._split(point * units))
            return cost, np.concatenate(gradient) * units

        found = minimize(
            cost_and_gradient,
            np.clip(np.concatenate(self._parameters_of(start)), lower, upper) / units,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lower / units, upper / units),
            options={"maxiter": 200, "ftol": 1e-8, "gtol": 1e-3},
        )
        best = self._split(found.x * units)
        weights = best.weights / self.spreads
        return NoiseFit(weights, best.bias, self._noise_matrix(best), float(found.fun), start.least_weights)

    def _cost_and_gradient(self, parameters: _Parameters) -> tuple[float, _Parameters]:
        """Return the negative log-likelihood of the labels plus the priors' penalties, and its gradient."""
        weights = parameters.weights
        noise_matrix = self._noise_matrix(parameters)
        logits = (weights.astype(np.float32) @ self.scaled_scores).reshape(self.classes, -1)
        logits += parameters.bias.astype(np.float32)[:, None]
        pred_probs = np.exp(np.maximum(logits - logits.max(axis=0), -LOGIT_RANGE))
        pred_probs /= pred_probs.sum(axis=0)
        joint = pred_probs * noise_matrix.astype(np.float32).take(self.labels, axis=1)
        label_probs = joint.sum(axis=0)
        posterior = joint / label_probs

        bias_shift = parameters.bias - self.log_priors
        cost = -np.log(label_probs).sum(dtype=np.float64)
        cost += (weights @ weights / WEIGHT_SCALE**2 + bias_shift @ bias_shift / self.bias_scale**2) / 2

        logit_gradient = pred_probs - posterior
        cell_gradient = -(self.has_label @ posterior.T).T / noise_matrix
        # This is the chain rule through dividing each row of odds by its sum, whose inverse is on the diagonal.
        row_means = (cell_gradient * noise_matrix).sum(axis=1, keepdims=True)
        odds_gradient = (cell_gradient - row_means) * noise_matrix.diagonal()[:, None]
        return cost, _Parameters(
            weights=self.scaled_scores @ logit_gradient.ravel() + weights / WEIGHT_SCALE**2,
            bias=logit_gradient.sum(axis=1) + bias_shift / self.bias_scale**2,
            shared_odds=np.array([odds_gradient[self.is_shared].sum() / (self.classes - 1)]),
            transition_odds=odds_gradient[self.transitions],
        )

    def _split(self, point: np.ndarray) -> _Parameters:
        """Cut the optimiser's single vector into its named parts."""
        return _Parameters(*np.split(point, np.cumsum([len(self.spreads), self.classes, 1])))

    def _noise_matrix(self, parameters: _Parameters) -> np.ndarray:
        """Turn the odds of the wrong labels into a noise matrix, whose rows sum to 1."""
        odds = np.eye(self.classes)
        odds[self.is_shared] = parameters.shared_odds / (self.classes - 1)
        odds[self.transitions] = parameters.transition_odds
        return odds / odds.sum(axis=1, keepdims=True)

    def _parameters_of(self, fit: NoiseFit) -> _Parameters:
        """Express a fit in the optimiser's parameters. Cells that are to share a rate get their mean."""
        odds = fit.noise_matrix / fit.noise_matrix.diagonal()[:, None]
        shared_odds = np.array([odds[self.is_shared].mean() * (self.classes - 1)])
        return _Parameters(fit.weights * self.spreads, fit.bias, shared_odds, odds[self.transitions])

    def _bounds(self, least_weights: np.ndarray | float, allows_noise: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper bound of each parameter.

        The odds stay under 1, so the true class stays each row's likeliest label. Otherwise classes could swap names.
        """
        transition_count = np.count_nonzero(self.transitions)
        most_shared_odds = MAX_ODDS * (self.classes - 1) if allows_noise else 2 * MIN_ODDS
        lower = _Parameters(
            weights=least_weights * self.spreads,
            bias=np.full(self.classes, -np.inf),
            shared_odds=np.array([MIN_ODDS]),
            transition_odds=np.full(transition_count, MIN_ODDS),
        )
        upper = _Parameters(
            weights=np.full(len(self.spreads), np.inf),
            bias=np.full(self.classes, np.inf),
            shared_odds=np.array([most_shared_odds]),
            transition_odds=np.full(transition_count, MAX_ODDS),
        )
        return np.concatenate(lower), np.concatenate(upper)

    def _units(self) -> np.ndarray:
        """Return the unit in which the optimiser measures each parameter.

        Each is a rough inverse square root of the cost's curvature. That preconditioning saves most of the steps.
        """
        rows = len(self.labels)
        class_unit = np.sqrt(self.classes / rows)
        units = _Parameters(
            weights=np.full(len(self.spreads), rows**-0.5),
            bias=np.full(self.classes, min(2 * class_unit, self.bias_scale)),
            shared_odds=np.array([0.5 * rows**-0.5]),
            transition_odds=np.full(np.count_nonzero(self.transitions), class_unit / 2),
        )
        return np.concatenate(units)
