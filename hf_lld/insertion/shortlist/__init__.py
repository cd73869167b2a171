"""Ranking all the slots of a long document cheaply, so that the language model need read only a few."""
