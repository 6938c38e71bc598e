"""Each read's barcode in a library, with the probability that it is right."""
