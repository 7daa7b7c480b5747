"""CL-NBT and its baselines: classifiers that also train on paraphrases of their rows."""
