"""Users' files as columns of text, and that text as labels, numbers, dates and times."""
