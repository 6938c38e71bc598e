- doc: Four simulated relatives and two strangers
  job:
    Sequences: {class: File, path: ../test-data/proteins.fasta, filetype: fasta}
    False discovery rate: 0.005
  outputs:
    Significant pairs:
      asserts:
      - {that: has_n_lines, n: 7}
      - {that: has_text_matching, expression: '^query\ttarget\t.*\nkin_1\tkin_2\t'}
    Credibility limits:
      asserts:
      - {that: has_text, text: log10_p}
      - {that: has_text_matching, expression: '\nkin_\d\tkin_\d\t\d+\t-\d', n: 6}
      - {that: not_has_text, text: stranger}
    Credibility plots:
      asserts:
      - {that: has_size, min: 10000}
