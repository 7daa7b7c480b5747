"""From outputs to stored scores, boards, comparisons and the archive that is sent."""
