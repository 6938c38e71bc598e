"""The questions asked of RNA sequences: how they fold, how rare that stability is, and how sure the fold."""
