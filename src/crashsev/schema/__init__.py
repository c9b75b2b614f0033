"""What the columns of a file mean: the declaration, national formats and inference."""
