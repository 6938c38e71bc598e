class: GalaxyWorkflow
label: "SeqOdds: significance and credibility of alignments"
doc: >-
  Aligns each two sequences, keeps the significant pairs, and says how much of each alignment to trust, with a plot of
  credibility against significance.
license: MIT
release: "0.1.0"
creator:
- class: Organization
  name: The SeqOdds developers
tags: [sequence-alignment, statistics]
inputs:
  Sequences:
    type: data
    doc: DNA or protein, as FASTA or FASTQ.
    position: {left: 0, top: 0}
  Rows to keep:
    type: string
    default: c9<=0.01
    doc: A condition on the table of p-values, in which c5 is log10 of the p-value and c9 the false discovery rate.
    position: {left: 0, top: 130}
outputs:
  P-values:
    outputSource: P-value/pvalues
  Significant pairs:
    outputSource: Sort/out_file1
  Credibility limits:
    outputSource: Credibility/limits
  Credibility plots:
    outputSource: Credibility/report
steps:
  P-value:
    tool_id: seqodds_pvalue
    tool_version: 0.1.0+galaxy0
    doc: Align each two sequences, and find the p-values.
    in:
      compare|query: Sequences
    state:
      compare:
        kind: sequences
        target: null
        pairing: all
        reading: {mask: repeats, strands: auto, genetic_code: "1"}
        mode: local
        scoring: {letters: {kind: standard}, gap_open: null, gap_extend: null, alphabet: auto}
      extras: null
      advanced: {chance: {kind: composition}, precision: 0.05, budget: null, seed: 1}
    out:
      pvalues: {rename: P-values}
    position: {left: 280, top: 0}
  Filter:
    tool_id: Filter1
    tool_version: 1.1.1
    doc: Keep the significant rows, and the header.
    in:
      input: P-value/pvalues
      cond: Rows to keep
    state:
      header_lines: 1
    position: {left: 560, top: 0}
  Sort:
    tool_id: sort1
    tool_version: 1.2.0
    doc: Put the most significant first, so that the PDF draws those in full.
    in:
      input: Filter/out_file1
    state: {column: "5", style: gennum, order: ASC, column_set: [], header_lines: 1}
    out:
      out_file1: {rename: Significant pairs}
    position: {left: 840, top: 0}
  Credibility:
    tool_id: seqodds_credibility
    tool_version: 0.1.0+galaxy0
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
      level: "0.95"
      extras: [pdf]
      advanced: {temperature: null, pdf_pairs: 10, samples: 0, seed: 1}
    out:
      limits: {rename: Credibility limits}
      report: {rename: Credibility plots}
    position: {left: 1120, top: 0}
