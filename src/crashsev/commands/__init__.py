"""What each `crashsev` command does. `cli.py` only reads the arguments."""
