"""The kinds of label: classes, tags and entities. Each says what training and prediction do differently for it."""
