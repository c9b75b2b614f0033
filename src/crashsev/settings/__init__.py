"""The keys of params.yaml, and the record of each method that they can name."""
