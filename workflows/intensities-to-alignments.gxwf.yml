class: GalaxyWorkflow
label: "SeqOdds: intensities to judged alignments"
doc: >-
  Calls reads from raw intensities, aligns them to a small reference on both strands, and gives each significant
  alignment a p-value and a credibility limit.
license: MIT
release: "0.2.0"
creator:
- class: Organization
  name: The SeqOdds developers
tags: [base-calling, sequence-alignment]
inputs:
  Intensities:
    type: data
    format: [binary]
    doc: A tar or zip of a run, or one tile.
    position: {left: 0, top: 0}
  Reference:
    type: data
    format: [fasta, fasta.gz]
    doc: A small genome or a set of amplicons, as FASTA. Every read is aligned to all of it.
    position: {left: 0, top: 130}
  Cycles in each read:
    type: string
    optional: true
    doc: Such as 37,I8,37 for two reads around an index read. Leave empty for a single read, or if the run has its RunInfo.xml.
    position: {left: 0, top: 260}
  False discovery rate:
    type: float
    default: 0.01
    doc: From 0 to 1. Only the alignments that are significant at this rate are kept.
    position: {left: 0, top: 390}
outputs:
  Reads:
    outputSource: FASTQ/reads
  P-values:
    outputSource: P-value/pvalues
  Credibility limits:
    outputSource: Credibility/limits
  Credibility plots:
    outputSource: Credibility/report
steps:
  Call:
    tool_id: seqodds_call
    tool_version: 0.2.0+galaxy0
    doc: Fit the model to each tile.
    in:
      source|input: Intensities
      reads: Cycles in each read
    state:
      source: {kind: one, positions: null}
      model: full
      cycles: null
      spots: {channels: null, dyes: null, measure: null, pattern: null}
      known: {kind: none}
      advanced: {frequencies: {base_frequencies: uniform}, pool: false}
    position: {left: 280, top: 0}
  FASTQ:
    tool_id: seqodds_fastq
    tool_version: 0.2.0+galaxy0
    doc: Filter and trim the reads.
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
    position: {left: 560, top: 0}
  P-value:
    tool_id: seqodds_pvalue
    tool_version: 0.2.0+galaxy0
    doc: Align each read to the reference, and keep the significant alignments.
    in:
      compare|query: FASTQ/reads
      compare|target: Reference
      max_q_value: False discovery rate
    state:
      compare:
        kind: sequences
        pairing: all
        reading: {mask: repeats, strands: auto, genetic_code: "1"}
        max_e_value: null
        database_size: null
        mode: local
        scoring: {letters: {kind: standard}, gap_open: null, gap_extend: null, alphabet: auto}
        chance: {kind: composition}
      extras: null
      advanced: {precision: null, budget: null, seed: 1}
    out:
      pvalues: {rename: P-values}
    position: {left: 840, top: 0}
  Credibility:
    tool_id: seqodds_credibility
    tool_version: 0.2.0+galaxy0
    doc: Judge the alignments that were kept, each on its own strand.
    in:
      compare|query: FASTQ/reads
      compare|target: Reference
      compare|significance: P-value/pvalues
    state:
      compare:
        kind: sequences
        pairing: all
        reading: {mask: repeats, strands: auto, genetic_code: "1"}
        alignment: null
        mode: local
        scoring: {letters: {kind: standard}, gap_open: null, gap_extend: null, alphabet: auto}
        temperature: null
        fasta: false
        samples: 0
      level: "0.95"
      extras: [pdf]
      advanced: {pdf_pairs: 3, seed: 1}
    out:
      limits: {rename: Credibility limits}
      report: {rename: Credibility plots}
    position: {left: 1120, top: 0}
