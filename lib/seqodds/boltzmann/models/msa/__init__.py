"""Multiple alignments: the probability that each two letters of a column are homologous."""
