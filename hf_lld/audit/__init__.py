"""Judge each label by all the other rows."""
