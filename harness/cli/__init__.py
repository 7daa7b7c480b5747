"""The commands. Each parses its arguments, calls `harness.api`, and renders the answer."""
