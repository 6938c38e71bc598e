- doc: The hits of blastp among four simulated relatives and two strangers
  job:
    Hits: {class: File, path: ../test-data/protein_hits.tsv, filetype: tabular}
    Queries: {class: File, path: ../test-data/proteins.fasta, filetype: fasta}
    Database: {class: File, path: ../test-data/proteins.fasta, filetype: fasta}
  outputs:
    Significant hits:
      asserts:
      - {that: has_text, text: hit_bitscore}
      - {that: has_text_matching, expression: '\nkin_\d\tkin_\d\t', n: 6}
      - {that: not_has_text, text: stranger}
    Credibility limits:
      asserts:
      - {that: has_text_matching, expression: '\nkin_\d\tkin_\d\t\d+\t-\d', n: 6}
