"""Random pairs of sequences and their alignment scores: the model behind `seqodds pvalue`."""
