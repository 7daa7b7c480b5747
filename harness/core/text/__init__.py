"""Languages, scripts, spelling and labels."""
