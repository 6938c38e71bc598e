- doc: Two simulated fields of six cycles
  job:
    Images:
      class: Collection
      collection_type: list:list
      elements:
      - class: Collection
        type: list
        identifier: tile1
        elements:
        - {class: File, identifier: cycle1, path: ../test-data/images/tile1_cycle1.tif, filetype: tiff}
        - {class: File, identifier: cycle2, path: ../test-data/images/tile1_cycle2.tif, filetype: tiff}
        - {class: File, identifier: cycle3, path: ../test-data/images/tile1_cycle3.tif, filetype: tiff}
        - {class: File, identifier: cycle4, path: ../test-data/images/tile1_cycle4.tif, filetype: tiff}
        - {class: File, identifier: cycle5, path: ../test-data/images/tile1_cycle5.tif, filetype: tiff}
        - {class: File, identifier: cycle6, path: ../test-data/images/tile1_cycle6.tif, filetype: tiff}
      - class: Collection
        type: list
        identifier: tile2
        elements:
        - {class: File, identifier: cycle1, path: ../test-data/images/tile2_cycle1.tif, filetype: tiff}
        - {class: File, identifier: cycle2, path: ../test-data/images/tile2_cycle2.tif, filetype: tiff}
        - {class: File, identifier: cycle3, path: ../test-data/images/tile2_cycle3.tif, filetype: tiff}
        - {class: File, identifier: cycle4, path: ../test-data/images/tile2_cycle4.tif, filetype: tiff}
        - {class: File, identifier: cycle5, path: ../test-data/images/tile2_cycle5.tif, filetype: tiff}
        - {class: File, identifier: cycle6, path: ../test-data/images/tile2_cycle6.tif, filetype: tiff}
    Cell labels:
      class: Collection
      collection_type: list
      elements:
      - {class: File, identifier: tile1, path: ../test-data/images/tile1_cells.tif, filetype: tiff}
      - {class: File, identifier: tile2, path: ../test-data/images/tile2_cells.tif, filetype: tiff}
    Barcode library: {class: File, path: ../test-data/image_library.tsv, filetype: tabular}
  outputs:
    Barcodes of spots:
      asserts:
      - {that: has_text_matching, expression: '\n\S+\t[ACGT]{6}\t', min: 80}
    Barcodes of cells:
      asserts:
      - {that: has_text_matching, expression: '\btile1\t', min: 18}
      - {that: has_text_matching, expression: '\btile2\t', min: 18}
    QC report:
      asserts:
      - {that: has_text, text: "/Title (SeqOdds quality report"}
      - {that: has_text, text: "%%EOF"}
