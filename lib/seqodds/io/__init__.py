"""Files of any kind: compressed files, archives, delimited tables, sequences and their letters."""
