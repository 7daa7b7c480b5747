"""The shared translator and its three engines. Heavy libraries load only when an engine is used."""
