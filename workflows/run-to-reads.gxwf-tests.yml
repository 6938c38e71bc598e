- doc: A simulated paired run of two tiles
  job:
    Run archive: {class: File, path: ../test-data/run.tar, filetype: tar}
    Cycles in each read: 20,I6,20
    Sample name: Two tiles
  outputs:
    Calls:
      class: Collection
      element_tests:
        s_1_0002:
          asserts:
          - {that: has_h5_keys, keys: "tiles/0/positions,tiles/0/reads/2"}
    QC report:
      asserts:
      - {that: has_text, text: "/Title (SeqOdds quality report"}
      - {that: has_text, text: "/Type /Font"}
      - {that: has_text, text: "%%EOF"}
    QC numbers:
      asserts:
      - {that: has_text, text: Two tiles}
      - {that: has_text, text: '"clusters": 400'}
    Reads:
      decompress: true
      asserts:
      - {that: has_text_matching, expression: '@SeqOdds:1:0:1:1:\S+ 1:N:0:[ACGT]{6}', min: 100}
      - {that: has_text_matching, expression: '@SeqOdds:1:0:1:2:\S+ 2:N:0:[ACGT]{6}', min: 100}
