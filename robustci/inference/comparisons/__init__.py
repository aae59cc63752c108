"""The ways to compare two samples, one a file. `robustci.inference.compare` chooses among them."""
