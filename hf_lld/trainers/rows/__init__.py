"""The rows of a tokenized dataset: reading them, and recovering their texts and words for the audit."""
