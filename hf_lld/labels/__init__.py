"""Labelled texts live here, with their task, classes, annotations and reviews."""
