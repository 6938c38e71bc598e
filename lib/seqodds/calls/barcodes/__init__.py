"""Each read's barcode in a library, with the probability that it is right."""

MIN_PROBABILITY = 0.9  # to assign a read by default. It stands here so that `--help` need not load numpy.
