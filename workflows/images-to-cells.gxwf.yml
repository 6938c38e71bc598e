class: GalaxyWorkflow
label: "SeqOdds: in-situ images to cells and QC report"
doc: >-
  Measures the spots in the microscope images of each field, calls their bases, gives each spot and cell its library
  barcode with a probability, and reports on the quality.
license: MIT
release: "0.2.0"
creator:
- class: Organization
  name: The SeqOdds developers
tags: [in-situ-sequencing, base-calling, imaging]
inputs:
  Images:
    type: collection
    collection_type: list:list
    doc: For each field, a list of TIFF files with one for each cycle.
    position: {left: 0, top: 0}
  Cell labels:
    type: collection
    collection_type: list
    doc: For each field in the same order, a segmentation of its first cycle, such as Cellpose's masks.
    position: {left: 0, top: 130}
  Barcode library:
    type: data
    doc: FASTA, a list of barcodes, or a table.
    position: {left: 0, top: 260}
  Channels:
    type: string
    optional: true
    doc: In order, as in DAPI,G,T,A,C, or by name, as in Y5=A,TXR=C,Y3=G,FAM=T. Leave empty if they are named for their bases.
    position: {left: 0, top: 390}
  Pattern of the names:
    type: string
    optional: true
    doc: Only if each channel has a file of its own, as in {cycle}_{channel}.tif.
    position: {left: 0, top: 520}
  Dyes:
    type: string
    optional: true
    doc: Only for two or three colours, as in A=red+green,C=red,G=dark,T=green.
    position: {left: 0, top: 650}
  Library column:
    type: string
    optional: true
    doc: Only if several columns of the library hold DNA. For barcodes in two parts, name both, as in guide,ibar.
    position: {left: 0, top: 780}
  Cycles of the first part:
    type: int
    optional: true
    doc: Only for barcodes in two parts that are not read whole.
    position: {left: 0, top: 910}
  True bases:
    type: string
    default: ACGT
    doc: What the called A, C, G and T really are. Change it only if the summary advises it.
    position: {left: 0, top: 1040}
  Other strand:
    type: boolean
    default: false
    doc: Whether the reads show the reverse complement of the barcodes.
    position: {left: 0, top: 1170}
  Offset:
    type: int
    default: 0
    doc: Cycles before the barcode starts or, if negative, its bases before the first cycle.
    position: {left: 0, top: 1300}
outputs:
  Spot tables:
    outputSource: Spots/spots
  Pages of the fields:
    outputSource: Spots/pages
  Barcodes of spots:
    outputSource: Barcodes/reads
  Barcodes of cells:
    outputSource: Barcodes/cells
  Barcode summary:
    outputSource: Barcodes/summary
  Unlisted sequences:
    outputSource: Barcodes/unlisted
  QC report:
    outputSource: QC/report
steps:
  Spots:
    tool_id: seqodds_spots
    tool_version: 0.2.0+galaxy0
    doc: Register each field's images, and measure its spots.
    in:
      source|images: Images
      source|cells: Cell labels
      source|pattern: Pattern of the names
      channels: Channels
    state:
      source: {kind: field}
      pdf: true
    out:
      spots: {rename: Spot table}
      pages: {rename: Page of the field}
    position: {left: 280, top: 0}
  Call:
    tool_id: seqodds_call
    tool_version: 0.2.0+galaxy0
    doc: Fit the model to each well and tile, without the library.
    in:
      source|inputs: Spots/spots
      spots|dyes: Dyes
    state:
      source: {kind: several}
      reads: null
      model: full
      cycles: null
      spots: {channels: null, measure: null, pattern: null}
      known: {kind: none}
      advanced: {frequencies: {base_frequencies: uniform}, pool: false}
    position: {left: 560, top: 0}
  Barcodes:
    tool_id: seqodds_barcodes
    tool_version: 0.2.0+galaxy0
    doc: Match the calls to the library.
    in:
      calls: Call/calls
      library: Barcode library
      column: Library column
      frame|bases: True bases
      frame|reverse_complement: Other strand
      frame|offset: Offset
      frame|first_cycles: Cycles of the first part
    state:
      min_probability: 0.9
      extras: [cells, summary, unlisted]
      advanced: {read: null, seed: 1}
    out:
      reads: {rename: Barcodes of spots}
      cells: {rename: Barcodes of cells}
      summary: {rename: Barcode summary}
      unlisted: {rename: Unlisted sequences}
    position: {left: 840, top: 0}
  QC:
    tool_id: seqodds_qc
    tool_version: 0.2.0+galaxy0
    doc: Report on the calls, against the library.
    in:
      calls: Call/calls
      control|library: Barcode library
      control|column: Library column
      control|frame|bases: True bases
      control|frame|reverse_complement: Other strand
      control|frame|offset: Offset
      control|frame|first_cycles: Cycles of the first part
    state:
      name: In-situ spots
      control: {kind: library}
      extras: null
      advanced: {read: null, vendor: null, vendor_encoding: null}
    out:
      report: {rename: QC report}
    position: {left: 840, top: 260}
