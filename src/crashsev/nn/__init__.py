"""The BiLSTM, its losses, optimisers and training loop. Knows nothing of crashes."""
