"""What the workers run. A change here discards the finished fits; one to the tables does not."""
