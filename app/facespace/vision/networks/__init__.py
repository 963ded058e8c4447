"""The neural networks: what they must do, where they come from and how they run."""
