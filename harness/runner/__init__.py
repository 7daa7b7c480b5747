"""The steps of a run: plan, train, predict, score, record."""
