"""Parts of the synthetic decoder checkpoints."""
