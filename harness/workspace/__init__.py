"""Every path and stored format: run folders, records, test sets, receipts and their migrations."""
