"""Files to columns of text, and tables to files. It knows nothing of crashes."""
