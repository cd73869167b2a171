"""One reader for each format of table. `hf_lld.io.tables` chooses among them."""
