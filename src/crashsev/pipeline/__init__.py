"""One run, step by step. The DVC stages and `crashsev.fit` call the same steps."""
