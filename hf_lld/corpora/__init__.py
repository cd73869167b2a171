"""The papers' corpora: where their files come from, and a `datasets` builder for each."""
