"""Users' files, the papers' corpora and label noise."""
