"""The steps of a run: check, train, predict, write, read back, score, record, store."""
