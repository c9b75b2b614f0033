"""From a data set's declaration to its typed rows."""
