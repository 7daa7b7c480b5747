"""From a task file to its data: loading, holding out, checking, drafting, and the demos."""
