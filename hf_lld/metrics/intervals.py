"""How far a measured accuracy can be trusted."""

import math
from statistics import NormalDist


def wilson_interval(successes: int, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """
    Wilson's interval for a proportion, which stays sound for few trials and near 0 or 1.

    Example:
        ```python
        >>> [round(bound, 3) for bound in wilson_interval(5, 7)]
        [0.359, 0.918]
        ```
    """
    if not 0 <= successes <= trials or not 0 < confidence < 1:
        raise ValueError(f"Need 0 <= successes <= trials and 0 < confidence < 1: {successes}, {trials}, {confidence}.")
    if trials == 0:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (successes + z**2 / 2) / (trials + z**2)
    margin = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    # Rounding must not leave a perfect score outside its own interval.
    return 0.0 if successes == 0 else centre - margin, 1.0 if successes == trials else centre + margin
