"""The contract that systems keep, and how they are found and configured."""
