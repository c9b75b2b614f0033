"""What the workers run. A change to the tables, outside this folder, discards no finished fit."""
