"""Where the audit's opinions on each text come from."""
