"""End-sentence generation: new sentence pairs by analogy in embedding space."""
