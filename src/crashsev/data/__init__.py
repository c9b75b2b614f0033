"""A declaration and its files become a `Dataset`."""
