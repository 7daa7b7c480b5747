"""The papers' data methods, each a subclass of the translator or the classifier."""
