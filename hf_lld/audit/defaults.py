"""Light to import, so that the command line can show them."""

DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# They hold the user's texts and annotators, which a push of a model must not publish.
AUDIT_FILES = ("issues.csv", "queue.csv", "report.html", "summary.json", "annotators.csv")
