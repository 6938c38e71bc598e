name: seqodds
owner: seqodds
description: Base calls from raw intensities, and p-values and credibility for alignments
long_description: |
  SeqOdds puts honest odds on sequence data. It calls bases from raw fluorescence intensities with a
  fitted model and exports FASTQ with calibrated qualities, and it gives alignments a p-value and a
  credibility limit.
categories:
- Sequence Analysis
- Fastq Manipulation
type: unrestricted
include:
- source: tools/*.xml
  strip_components: 1
- lib/**/*.py
- test-data/**
- LICENSE
- README.md
