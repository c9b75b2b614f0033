"""Where, when and to whom crashes happen, whatever any model predicts."""
