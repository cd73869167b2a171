"""The LLD paper's maths: co-occurrence, PPMI, word weights, text similarity and the pair term."""

from hf_lld.guidance.pair_loss import PairLoss, threshold_for_noise_rate
from hf_lld.guidance.similarity import TextSimilarity

__all__ = ["PairLoss", "TextSimilarity", "threshold_for_noise_rate"]
