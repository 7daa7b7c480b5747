"""Reading corpora: plain text, tables and translation memories."""
