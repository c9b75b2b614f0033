"""The notebook interface. The commands call it too."""
