"""What `lstm`, `rnn` and `srnn` are made of. Only their `fit` imports PyTorch."""
