"""What the records themselves show, whatever any model predicts."""
