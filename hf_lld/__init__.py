"""Train text classifiers on noisy labels, find the wrong ones, and insert sentences where they belong."""
