"""The papers' experiments, recorded run by run."""
