"""Judging labels that are lists: the tags of a text, or of its words."""
