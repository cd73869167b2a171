"""Made-up vectors with known classes."""

import numpy as np


def clusters(sizes, spread=4.0, seed=0, width=32):
    generator = np.random.default_rng(seed)
    truth = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = generator.normal(size=(len(sizes), width))
    centres *= spread / np.linalg.norm(centres, axis=1, keepdims=True)
    return centres[truth] + generator.normal(size=(len(truth), width)), truth


def drifted(truth, share=0.35, popular=0, seed=0):
    """Labels in which that share of every other class has gone to the popular one."""
    return np.where(np.random.default_rng(seed).random(len(truth)) < share, popular, truth)


def rule_labelled(seed=0, rows=1200):
    """Three classes, and a rule that gives up on some of each. The vectors faintly show its keyword."""
    vectors, truth = clusters([rows // 3] * 3, seed=seed)
    labels = drifted(truth, seed=seed + 1)
    vectors[:, 0] += 1.5 * (labels != 0)
    return vectors, labels, truth
