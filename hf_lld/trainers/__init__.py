"""A config and a trainer for each method of learning from noisy labels."""
