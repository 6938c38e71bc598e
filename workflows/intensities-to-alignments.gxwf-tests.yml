- doc: A simulated paired run, against the genome that it came from
  job:
    Intensities: {class: File, path: ../test-data/run.tar, filetype: tar}
    Reference: {class: File, path: ../test-data/genome.fasta, filetype: fasta}
    Cycles in each read: 20,I6,20
  outputs:
    Reads:
      decompress: true
      asserts:
      - {that: has_n_lines, min: 2000}
    P-values:
      asserts:
      - {that: has_n_lines, min: 200}
    Credibility limits:
      asserts:
      - {that: has_text_matching, expression: '\tgenome\t100\t-\d.*\t\+\t', min: 100}
      - {that: has_text_matching, expression: '\tgenome\t100\t-\d.*\t-\t', min: 100}
    Credibility plots:
      asserts:
      - {that: has_size, min: 10000}
