class: GalaxyWorkflow
label: "SeqOdds: Illumina run to reads and QC report"
doc: >-
  Calls the bases of an Illumina run from its raw intensities, a job for each tile, and gives one quality report and
  FASTQ that is ready for SNP calling.
license: MIT
release: "0.2.0"
creator:
- class: Organization
  name: The SeqOdds developers
tags: [base-calling, quality-control]
inputs:
  Run archive:
    type: data
    format: [tar, zip, gz]
    doc: A tar or zip of the run's RunInfo.xml and its Data/Intensities folder.
    position: {left: 0, top: 0}
  Cycles in each read:
    type: string
    optional: true
    doc: Leave empty unless a job asks for it. For two reads around an index read, it is such as 37,I8,37.
    position: {left: 0, top: 130}
  Sample name:
    type: string
    optional: true
    doc: The title of the report.
    position: {left: 0, top: 260}
outputs:
  Tiles found:
    outputSource: Split/tile_names
  Calls:
    outputSource: Call/calls
  QC report:
    outputSource: QC/report
  QC numbers:
    outputSource: QC/numbers
  Reads:
    outputSource: FASTQ/reads
steps:
  Split:
    tool_id: seqodds_split
    tool_version: 0.2.0+galaxy0
    doc: Make a dataset of each tile, with its positions.
    in:
      source|input: Run archive
    state:
      source: {kind: archive}
      spots: {channels: null, dyes: null, measure: null, pattern: null}
    out:
      tile_names: {rename: Tiles found}
    position: {left: 280, top: 0}
  Call:
    tool_id: seqodds_call
    tool_version: 0.2.0+galaxy0
    doc: Fit the model to each tile.
    in:
      source|input: Split/tiles
      reads: Cycles in each read
    state:
      source: {kind: archive}
      model: full
      cycles: null
      spots: {channels: null, dyes: null, measure: null, pattern: null}
      known: {kind: none}
      advanced: {frequencies: {base_frequencies: uniform}, pool: false}
    out:
      calls: {rename: Calls}
    position: {left: 560, top: 0}
  QC:
    tool_id: seqodds_qc
    tool_version: 0.2.0+galaxy0
    doc: Report on all tiles together.
    in:
      calls: Call/calls
      name: Sample name
    state:
      control: {kind: none}
      extras: [json]
      advanced: {read: null, vendor: null, vendor_encoding: null}
    out:
      report: {rename: QC report}
      numbers: {rename: QC numbers}
    position: {left: 840, top: 0}
  FASTQ:
    tool_id: seqodds_fastq
    tool_version: 0.2.0+galaxy0
    doc: Filter and trim the reads. Mates are interleaved.
    in:
      calls: Call/calls
    state:
      files: {layout: single, index_reads: false}
      filters:
        keep: good
        trim_quality: 10
        min_length: null
        max_error_rate: 0.1
        max_expected_errors: null
        max_entropy: null
        min_snr: null
      quality: calibrated
      max_quality: 41
      counts: false
    out:
      reads: {rename: Reads}
    position: {left: 840, top: 260}
