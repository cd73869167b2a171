"""Labelled texts: their task, classes, annotations and reviews."""
