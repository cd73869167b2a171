"""Handle the labels that are lists: the tags of a text, and the entity tags of its words."""
