"""From views to beliefs about the true class, and the channel that turns true classes into given labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax, softmax

from hf_lld.audit.channels import uniform_channel

MAX_ROWS = 50_000
MAX_CELLS = 1_000_000
LOGIT_RANGE = 25
MIN_ODDS = 1e-5
MAX_ODDS = 0.95

# Standard deviations of weak priors, which keep the fit finite on small or separable data.
SHARPNESS_SCALE = 5.0
BIAS_SCALE = 1.0
# With more classes than this, free biases would learn the very labels that were flipped, and so hide the noise.
FREELY_BIASED_CLASSES = 20
DECISIVE_LEAD, DECISIVE_SHARE, DECISIVE_SHARPENING = 1.0, 0.97, 2.0
# Log-likelihood, in nats, that the views must gain over class frequencies before a rate means anything.
MIN_SIGNAL = 5.0
# Faint views fit heavy noise about as well as none, so a rate from this one up must earn this many nats.
HEAVY_NOISE, NOISE_PRICE = 0.1, 2.5
# A few hundred rows earn fewer even where the noise is plain: at most this rate, and views this sure on average.
PLAIN_NOISE, SURE_ENOUGH_FOR_PLAIN_NOISE = 0.3, 0.9
# A route is a pair of classes (true, given) with a rate of its own. Each must earn this many nats.
ROUTE_PRICE = 3.0
MIN_ROWS_PER_ROUTE = 5
# Where the views are less sure than this on average, busy routes join classes that they cannot tell apart.
SURE_ENOUGH_FOR_ROUTES = 0.78
# Routes that gain this many nats a row need less. Many like classes, such as emotions, gain as much, but are less sure.
PLAIN_ROUTES, SURE_ENOUGH_FOR_PLAIN_ROUTES = 0.05, 0.67


@dataclass
class NoiseModel:
    """A softmax over the weighted views gives the true class, which `channel` then turns into a label.

    Attributes:
        view_weights: `(views,)`.
        class_bias: `(classes,)`.
        channel: `channel[true, given]` is the probability of that label for that true class.
        informed: Whether the views predict labels better than chance.
    """

    view_weights: np.ndarray
    class_bias: np.ndarray
    channel: np.ndarray
    informed: bool = True

    def beliefs(self, views: np.ndarray) -> np.ndarray:
        """The probability of each true class, `(rows, classes)`, before a row's own label is seen."""
        logits = np.tensordot(self.view_weights.astype(views.dtype), views, axes=1)
        logits += self.class_bias.astype(views.dtype)
        # Bounded, so that no label is ever impossible.
        return softmax(np.maximum(logits - logits.max(axis=1, keepdims=True), -LOGIT_RANGE), axis=1)

    def sureness(self, views: np.ndarray) -> float:
        """The mean probability of the rows' likeliest classes."""
        return float(self.beliefs(views).max(axis=1).mean())


def fit_noise_model(views: np.ndarray, labels: np.ndarray, wary: bool = False) -> NoiseModel:
    """Fit by likelihood to `views` of shape `(views, rows, classes)` and the rows' labels, given in random order.

    With `wary`, the views may be blind to the task however sure they are.
    """
    classes = views.shape[2]
    log_frequencies = _log_frequencies(labels, classes)
    limit = min(MAX_ROWS, MAX_CELLS // classes)
    views, labels = views[:, :limit], labels[:limit]

    no_routes = np.zeros((classes, classes), dtype=bool)
    # The likelihood is a long, nearly flat ridge from "hard texts, no noise" to "easy texts, all errors are noise".
    # The optimiser can stall on it, so it starts once near each end.
    even = 1 / _spread(views) / len(views)
    disagreement = float(np.mean(np.tensordot(even, views, axes=1).argmax(axis=1) != labels))
    starts = [
        NoiseModel(sharpness * even, log_frequencies, uniform_channel(share * disagreement, classes))
        for sharpness, share in ((1.0, 0.1), (2.0, 0.9))
    ]
    fits = [_maximise_likelihood(views, labels, log_frequencies, no_routes, start) for start in starts]
    uniform, cost = min(fits, key=lambda fit: fit[1])
    if -log_frequencies[labels].sum() - cost < MIN_SIGNAL:
        # Faint beliefs still rank the rows, and flag none.
        return NoiseModel(even / 10, log_frequencies, np.eye(classes), informed=False)

    least_weights = np.zeros(len(views))
    if _is_decisive(np.tensordot(uniform.view_weights, views, axes=1)):
        least_weights = DECISIVE_SHARPENING * uniform.view_weights
        sharp = NoiseModel(least_weights, log_frequencies, starts[-1].channel)
        uniform, cost = _maximise_likelihood(views, labels, log_frequencies, no_routes, sharp, least_weights)
    elif _may_be_hard_texts(uniform, views):
        clean, clean_cost = _maximise_likelihood(views, labels, log_frequencies, no_routes, starts[0], noisy=False)
        if clean_cost - cost < NOISE_PRICE:
            uniform, cost = clean, clean_cost

    confusion = np.zeros((classes, classes))
    np.add.at(confusion, (uniform.beliefs(views).argmax(axis=1), labels), 1)
    routes = _busy_routes(confusion)
    if not routes.any():
        return uniform
    observed = (confusion + 1 / classes) / (confusion.sum(axis=1, keepdims=True) + 1)
    start = NoiseModel(uniform.view_weights, uniform.class_bias, np.where(routes, observed / 2, uniform.channel))
    routed, routed_cost = _maximise_likelihood(views, labels, log_frequencies, routes, start, least_weights)
    sureness = routed.sureness(views)
    if sureness < SURE_ENOUGH_FOR_PLAIN_ROUTES:
        return uniform
    is_sure = not wary and sureness >= SURE_ENOUGH_FOR_ROUTES
    price = max(ROUTE_PRICE * routes.sum(), 0 if is_sure else PLAIN_ROUTES * len(labels))
    return routed if cost - routed_cost > price else uniform


def _may_be_hard_texts(uniform: NoiseModel, views: np.ndarray) -> bool:
    rate = 1 - uniform.channel[0, 0]
    return rate > PLAIN_NOISE or (rate >= HEAVY_NOISE and uniform.sureness(views) < SURE_ENOUGH_FOR_PLAIN_NOISE)


def _log_frequencies(labels: np.ndarray, classes: int) -> np.ndarray:
    """Among many classes, differences in size that chance explains are shrunk away, for the same reason."""
    counts = np.bincount(labels, minlength=classes) + 0.5
    logs = np.log(counts)
    kept = 1 - np.mean(1 / counts) / max(logs.var(), 1e-9) if classes > FREELY_BIASED_CLASSES else 1
    return log_softmax(max(kept, 0) * logs)


def _is_decisive(logits: np.ndarray) -> bool:
    """Whether nearly every text has one class far ahead of all others.

    The others are then level, so a blunt softmax fits as well as uniform noise does, though no text is in doubt.
    """
    if logits.shape[1] <= FREELY_BIASED_CLASSES:
        return False
    ranked = np.partition(logits, -2, axis=1)
    return bool(np.mean(ranked[:, -1] - ranked[:, -2] > DECISIVE_LEAD * ranked[:, :-1].std(axis=1)) > DECISIVE_SHARE)


def _spread(views: np.ndarray) -> np.ndarray:
    return np.maximum(views.std(axis=(1, 2), dtype=np.float64), 1e-6)


def _busy_routes(confusion: np.ndarray) -> np.ndarray:
    """The cells with clearly more rows than they would have if all wrong labels were equally likely."""
    wrong = confusion * ~np.eye(len(confusion), dtype=bool)
    expected = confusion.sum(axis=1, keepdims=True) * wrong.sum() / confusion.sum() / (len(confusion) - 1)
    return (wrong >= MIN_ROWS_PER_ROUTE) & (wrong > expected + 3 * np.sqrt(expected) + 2)


def _maximise_likelihood(
    views: np.ndarray,
    labels: np.ndarray,
    log_frequencies: np.ndarray,
    routes: np.ndarray,
    start: NoiseModel,
    least_weights: np.ndarray | float = 0,
    noisy: bool = True,
) -> tuple[NoiseModel, float]:
    """Return the best model with these routes, and its negative log-likelihood, priors included.

    The channel is held as odds against the true class: one number shared by all cells, and one for each route.
    """
    count, rows, classes = views.shape
    spread, bias_scale = _spread(views), BIAS_SCALE * min(1, FREELY_BIASED_CLASSES / classes)
    # Class-major, since NumPy is slow to reduce over a short last axis.
    scaled = np.ascontiguousarray((views / spread[:, None, None]).transpose(0, 2, 1), dtype=np.float32)
    flat = scaled.reshape(count, -1)
    shared = ~np.eye(classes, dtype=bool) & ~routes
    by_label = sparse.csr_array((np.ones(rows, np.float32), (labels, np.arange(rows))), shape=(classes, rows))

    def unpack(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights, bias, shared_odds, route_odds = np.split(parameters, np.cumsum([count, classes, 1]))
        odds = np.eye(classes) + shared * shared_odds / (classes - 1)
        odds[routes] = route_odds
        return weights, bias, odds / odds.sum(axis=1, keepdims=True)

    def cost_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias, channel = unpack(parameters)
        logits = (weights.astype(np.float32) @ flat).reshape(classes, rows) + bias.astype(np.float32)[:, None]
        beliefs = np.exp(np.maximum(logits - logits.max(axis=0), -LOGIT_RANGE))
        beliefs /= beliefs.sum(axis=0)
        truths = beliefs * channel.astype(np.float32).take(labels, axis=1)
        evidence = truths.sum(axis=0)
        truths /= evidence

        bias_shift = bias - log_frequencies
        cost = -np.log(evidence).sum(dtype=np.float64)
        cost += (weights @ weights / SHARPNESS_SCALE**2 + bias_shift @ bias_shift / bias_scale**2) / 2

        by_logit = beliefs - truths
        by_channel = -(by_label @ truths.T).T / channel
        by_odds = (by_channel - (by_channel * channel).sum(axis=1, keepdims=True)) * channel.diagonal()[:, None]
        gradient = [
            flat @ by_logit.ravel() + weights / SHARPNESS_SCALE**2,
            by_logit.sum(axis=1) + bias_shift / bias_scale**2,
            [by_odds[shared].sum() / (classes - 1)],
            by_odds[routes],
        ]
        return cost, np.concatenate(gradient)

    odds = start.channel / start.channel.diagonal()[:, None]
    initial = np.concatenate(
        [start.view_weights * spread, start.class_bias, [odds[shared].mean() * (classes - 1)], odds[routes]]
    )
    # The true class stays each row's likeliest label; otherwise classes could swap names.
    lower = np.concatenate([least_weights * spread, np.full(classes, -np.inf), np.full(1 + routes.sum(), MIN_ODDS)])
    most_shared = MAX_ODDS * (classes - 1) if noisy else 2 * MIN_ODDS
    upper = np.concatenate([np.full(count + classes, np.inf), [most_shared], np.full(routes.sum(), MAX_ODDS)])
    # Rough inverse square roots of the curvature, which save most of the optimiser's steps.
    class_scale = np.sqrt(classes / rows)
    unit = np.concatenate(
        [
            np.full(count, rows**-0.5),
            np.full(classes, min(2 * class_scale, bias_scale)),
            [0.5 * rows**-0.5],
            np.full(routes.sum(), class_scale / 2),
        ]
    )

    def in_units(point: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = cost_and_gradient(point * unit)
        return cost, gradient * unit

    found = minimize(
        in_units,
        np.clip(initial, lower, upper) / unit,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lower / unit, upper / unit),
        options={"maxiter": 200, "ftol": 1e-8, "gtol": 1e-3},
    )
    weights, bias, channel = unpack(found.x * unit)
    return NoiseModel(weights / spread, bias, channel), float(found.fun)
