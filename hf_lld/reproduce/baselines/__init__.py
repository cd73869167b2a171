"""The methods that InsertGNN is compared with. `catalogue.make_baseline` builds any of them."""
