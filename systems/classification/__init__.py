"""The shared classifier, and the floors that it must beat."""
