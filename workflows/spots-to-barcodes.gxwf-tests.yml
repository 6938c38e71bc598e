- doc: Simulated spots, with numbered channels
  job:
    Spot table: {class: File, path: ../test-data/spots_wide.tsv, filetype: tabular}
    Barcode library: {class: File, path: ../test-data/barcode_library.tsv, filetype: tabular}
    Channels: C,A,T,G
    Library column: barcode
  outputs:
    Barcodes of spots:
      asserts:
      - {that: has_n_lines, n: 501}
      - {that: has_text_matching, expression: '\n\S+\t[ACGT]{9}\t', min: 250}
    Barcodes of cells:
      asserts:
      - {that: has_n_lines, min: 50}
    Barcode summary:
      asserts:
      - {that: has_text, text: decoy_false_rate}
    QC report:
      asserts:
      - {that: has_text, text: "/Title (SeqOdds quality report"}
      - {that: has_text, text: "/Type /Font"}
      - {that: has_text, text: "%%EOF"}
