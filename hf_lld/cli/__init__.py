"""The `hf-lld` command. Heavy imports wait inside `run`, so that `--help` answers at once."""
