"""The runner, and what several benchmarks share."""
