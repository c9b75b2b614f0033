"""The BiLSTM and other networks, their losses, optimisers and training loop."""
