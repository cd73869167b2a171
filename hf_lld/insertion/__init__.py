"""Find where a sentence belongs in a passage."""
