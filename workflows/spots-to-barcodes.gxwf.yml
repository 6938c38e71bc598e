class: GalaxyWorkflow
label: "SeqOdds: in-situ spots to barcodes and QC report"
doc: >-
  Calls the bases of in-situ sequencing spots, gives each spot and cell its library barcode with a probability, and
  reports on the quality.
license: MIT
release: "0.2.0"
creator:
- class: Organization
  name: The SeqOdds developers
tags: [in-situ-sequencing, base-calling]
inputs:
  Spot table:
    type: data
    format: [csv, tsv, tabular, parquet]
    doc: The intensity of each spot in each cycle and channel, such as brieflow's bases table.
    position: {left: 0, top: 0}
  Barcode library:
    type: data
    doc: FASTA, a list of barcodes, or a table.
    position: {left: 0, top: 130}
  Channels:
    type: string
    optional: true
    doc: The base of each channel, such as C,A,T,G. Leave empty if the channels are named for their bases.
    position: {left: 0, top: 260}
  Dyes:
    type: string
    optional: true
    doc: Only for two or three colours, as in A=red+green,C=red,G=dark,T=green.
    position: {left: 0, top: 390}
  Measurement:
    type: string
    optional: true
    doc: Only for a wide table with several values per channel, such as MeanIntensity.
    position: {left: 0, top: 520}
  Pattern of the columns:
    type: string
    optional: true
    doc: Only for a wide table whose columns are not recognised, as in {channel}_C{cycle}.tif.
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
  Call:
    tool_id: seqodds_call
    tool_version: 0.2.0+galaxy0
    doc: Fit the model to each well and tile, without the library.
    in:
      source|input: Spot table
      spots|channels: Channels
      spots|dyes: Dyes
      spots|measure: Measurement
      spots|pattern: Pattern of the columns
    state:
      source: {kind: one, positions: null}
      reads: null
      model: full
      cycles: null
      known: {kind: none}
      advanced: {frequencies: {base_frequencies: uniform}, pool: false}
    position: {left: 280, top: 0}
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
    position: {left: 560, top: 0}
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
    position: {left: 560, top: 260}
