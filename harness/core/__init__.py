"""Tasks, corpora, the plugin contract and run records. Imports nothing else of the project."""
