"""What the page's scripts read: the rows, which no review changes, and the findings, which each review does."""
