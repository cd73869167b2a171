"""Turn a user's table or Python objects into `LabelledTexts`."""
