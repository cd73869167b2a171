"""From a file of labelled texts to a saved classifier, and from that to predictions."""
