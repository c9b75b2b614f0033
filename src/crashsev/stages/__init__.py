"""One module per DVC stage: read files, call a step, write files."""
