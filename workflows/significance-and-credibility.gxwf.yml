class: GalaxyWorkflow
label: "SeqOdds: significance and credibility of alignments"
doc: >-
  Aligns each two sequences, keeps the significant pairs, and says how much of each alignment to trust, with a plot of
  credibility against significance.
license: MIT
release: "0.2.0"
creator:
- class: Organization
  name: The SeqOdds developers
tags: [sequence-alignment, statistics]
inputs:
  Sequences:
    type: data
    format: [fasta, fasta.gz, fastq, fastq.gz, fastqsanger.gz]
    doc: DNA or protein, as FASTA or FASTQ.
    position: {left: 0, top: 0}
  False discovery rate:
    type: float
    default: 0.01
    doc: From 0 to 1. Only the alignments that are significant at this rate are kept.
    position: {left: 0, top: 130}
outputs:
  Significant pairs:
    outputSource: Sort/out_file1
  Credibility limits:
    outputSource: Credibility/limits
  Credibility plots:
    outputSource: Credibility/report
steps:
  P-value:
    tool_id: seqodds_pvalue
    tool_version: 0.2.0+galaxy0
    doc: Align each two sequences, and keep the significant pairs.
    in:
      compare|query: Sequences
      max_q_value: False discovery rate
    state:
      compare:
        kind: sequences
        target: null
        pairing: all
        reading: {mask: repeats, strands: auto, genetic_code: "1"}
        max_e_value: null
        database_size: null
        mode: local
        scoring: {letters: {kind: standard}, gap_open: null, gap_extend: null, alphabet: auto}
        chance: {kind: composition}
      extras: null
      advanced: {precision: null, budget: null, seed: 1}
    position: {left: 280, top: 0}
  Sort:
    tool_id: sort1
    tool_version: 1.2.0
    doc: Put the most significant first, so that the PDF draws those in full.
    in:
      input: P-value/pvalues
    state: {column: "5", style: gennum, order: ASC, column_set: [], header_lines: 1}
    out:
      out_file1: {rename: Significant pairs}
    position: {left: 560, top: 0}
  Credibility:
    tool_id: seqodds_credibility
    tool_version: 0.2.0+galaxy0
    doc: Judge the alignments that were kept. Change the scoring here and under P-value alike.
    in:
      compare|query: Sequences
      compare|significance: Sort/out_file1
    state:
      compare:
        kind: sequences
        target: null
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
      advanced: {pdf_pairs: 10, seed: 1}
    out:
      limits: {rename: Credibility limits}
      report: {rename: Credibility plots}
    position: {left: 840, top: 0}
