"""New rows for a saved model: reading them, checking them, and recalibrating on them."""
