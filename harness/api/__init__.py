"""The application: what Python calls, and what the command line calls too."""
