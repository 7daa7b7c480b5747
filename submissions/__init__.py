"""WMT's formats (one a file), validation and packing."""
