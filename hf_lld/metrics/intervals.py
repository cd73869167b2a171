"""How far a measured accuracy can be trusted."""

from scipy.stats import binomtest


def wilson_interval(successes: int, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """Wilson's interval for a proportion, which stays sound for few trials and near 0 or 1."""
    if not trials:
        return 0.0, 1.0
    low, high = binomtest(int(successes), trials).proportion_ci(confidence, method="wilson")
    return float(low), float(high)
