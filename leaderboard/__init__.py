"""The DuckDB index, ranking, tables and the web report."""
