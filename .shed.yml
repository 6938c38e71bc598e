name: seqodds
owner: seqodds
description: Base calls from raw intensities, and p-values and credibility for alignments
long_description: |
  SeqOdds puts honest odds on sequence data. It calls bases from raw fluorescence intensities (Illumina
  or in-situ) with a fitted model, reports their quality, exports FASTQ with calibrated qualities and
  assigns barcodes. It gives alignments a p-value, however small, and a credibility limit.
homepage_url: https://toolshed.g2.bx.psu.edu/view/seqodds/seqodds
remote_repository_url: https://toolshed.g2.bx.psu.edu/repos/seqodds/seqodds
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
