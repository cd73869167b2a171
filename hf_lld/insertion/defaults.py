"""Defaults that the commands' help shows, without importing torch."""

TOP_MOVES = 5
MIN_PROBABILITY = 0.8
