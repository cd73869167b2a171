"""The papers' experiments, and their rivals, recorded run by run."""
