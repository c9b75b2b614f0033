"""The national formats as data, and the kinds of rule that they are written in."""
