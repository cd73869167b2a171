"""One reader for each format of table. `hf_lld.data.tables` chooses among them."""
