"""The DuckDB store, ranking, tables and the web report."""
