class: GalaxyWorkflow
label: "SeqOdds: search hits, judged again"
doc: >-
  Takes the hits of BLAST, DIAMOND or MMseqs2, keeps those that are significant given the whole search, and says how
  much of each alignment to trust.
license: MIT
release: "0.2.0"
creator:
- class: Organization
  name: The SeqOdds developers
tags: [sequence-alignment, statistics]
inputs:
  Hits:
    type: data
    format: [tabular]
    doc: The search tool's table, with the twelve standard columns or more.
    position: {left: 0, top: 0}
  Queries:
    type: data
    format: [fasta, fasta.gz, fastq, fastq.gz, fastqsanger.gz]
    doc: All the sequences that were searched with.
    position: {left: 0, top: 130}
  Database:
    type: data
    format: [fasta, fasta.gz]
    doc: The sequences that were searched.
    position: {left: 0, top: 260}
  False discovery rate:
    type: float
    default: 0.01
    doc: From 0 to 1. Only the alignments that are significant at this rate are kept.
    position: {left: 0, top: 390}
outputs:
  Significant hits:
    outputSource: Sort/out_file1
  Credibility limits:
    outputSource: Credibility/limits
  Credibility plots:
    outputSource: Credibility/report
steps:
  P-value:
    tool_id: seqodds_pvalue
    tool_version: 0.2.0+galaxy0
    doc: Align each hit in full, and keep the significant ones.
    in:
      compare|hits: Hits
      compare|query: Queries
      compare|target: Database
      max_q_value: False discovery rate
    state:
      compare:
        kind: hits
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
      out_file1: {rename: Significant hits}
    position: {left: 560, top: 0}
  Credibility:
    tool_id: seqodds_credibility
    tool_version: 0.2.0+galaxy0
    doc: Judge the alignments that were kept. Change the scoring here and under P-value alike.
    in:
      compare|query: Queries
      compare|target: Database
      compare|significance: Sort/out_file1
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
      advanced: {pdf_pairs: 10, seed: 1}
    out:
      limits: {rename: Credibility limits}
      report: {rename: Credibility plots}
    position: {left: 840, top: 0}
