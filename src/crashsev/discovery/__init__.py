"""Working out what a file of crash records holds, and why a score on it may mislead."""
