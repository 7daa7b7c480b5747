"""Tasks, corpora and the plugin contract. Imports nothing else of the project."""
