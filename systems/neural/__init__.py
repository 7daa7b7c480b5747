"""A training loop for any torch model: batches, optimisers, checkpoints, several processes."""
