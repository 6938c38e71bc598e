"""Fuzz the readers of text: any bytes must give a result or an InputError. The first byte chooses the reader.

Run it with `make fuzz`.
"""

import logging
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["seqodds"]):
    from seqodds.boltzmann.jobs.pvalue_table import read_listed
    from seqodds.boltzmann.jobs.record_index import RecordIndex
    from seqodds.boltzmann.jobs.user_alignments import read_given, read_given_within
    from seqodds.boltzmann.models.profile.hmmer_file import read_profiles
    from seqodds.boltzmann.pairing import read_comparisons
    from seqodds.boltzmann.scoring import Scoring
    from seqodds.calls.barcodes.library import read_library
    from seqodds.errors import InputError
    from seqodds.io.frequencies import parse_frequencies
    from seqodds.io.sequences import Record
    from seqodds.qc.vendor import vendor_reads

KNOWN = RecordIndex([Record("a", b"ACGTTGCA", 1), Record("b", b"ACTTGCA", 2), Record("b", b"GGG", 3)])
ALIGNED = [
    ">a/1-8\nACGTTGCA\n>b\nAC-TTGCA\n",
    "CLUSTAL W\n\na    ACGTTGCA 8\nb    AC-TTGCA 7\n     ** *****\n",
    "# STOCKHOLM 1.0\n#=GS a DE x\na/8-1 TGCAACGT\nb TGCAA.GT\n#=GC RF xxxxxxxx\n//\n",
]
NODE = "1.386 1.386 1.386 1.386\n0 * * 0 * 0 *\n"
PROFILE = (
    f"HMMER3/f\nNAME p\nLENG 1\nALPH DNA\nSTATS LOCAL FORWARD -3 0.7\nHMM A C G T\nm->m\n{NODE}1 0 * * *\n{NODE}//\n"
)


def sequences(path):
    for query, target in (comparisons := read_comparisons(path)):
        assert len(comparisons.scoring.encode(query.letters)) and len(comparisons.scoring.encode(target.letters))


def matrix(path):
    assert np.isfinite(Scoring.of(matrix=path).matrix).all()


def frequencies(path):
    assert np.isclose(parse_frequencies(str(path), "dna").sum(), 1)


def check_alignments(jobs):
    for job in jobs:
        assert (job.given >= 0).all() and (job.given < [len(job.query.letters), len(job.target.letters)]).all()
        assert (np.diff(job.given, axis=0) > 0).all()


def library(path):
    found = read_library(path)
    assert len(found.codes(5)) == len(found) > 0


def vendor(path):
    beside = path.with_name("seq")
    beside.write_text("1\t1\t5\t5\tAC\n")
    for _, bases, errors in vendor_reads([path, beside] if path.read_bytes()[:1] == b" " else [path], {"1": 4, "2": 4}):
        assert bases.shape == errors.shape and ((errors >= 0) & (errors <= 1)).all()


READERS = [
    (sequences, [">a x\nACGTN\nacgu\n>b\nAC-GT*\n", "@a\nACGT\n+\nIIII\n@b\nAC.T\n+b\n@@II\n"]),
    (matrix, ["# m\n A C G T\nA 1 -1 -1 -1\nC -1 1 -1 -1\nG -1 -1 1.5 -1\nT -1 -1 -1 1\n"]),
    (frequencies, ["A\t0.4\nC=1e-1\nG;0,1\nT: 4\n"]),
    (
        lambda path: read_listed(path, KNOWN, KNOWN, True),
        ["query,target,log10_p,strand,target_record\na,b,-3.5,-,2\n".replace(",", mark) for mark in "\t,"],
    ),
    (lambda path: check_alignments(read_given(path)[0]), ALIGNED),
    (lambda path: check_alignments(read_given_within(path, KNOWN, KNOWN, True)), ALIGNED),
    (library, ['barcode;gene\nACGT;x\nACGA;"y"\nACGT;z\n', "ACGT\nACNT\n", ">a\nACGT\n"]),
    (vendor, ["@r/2\nACGT\n+\nIIII\n", "M\t1\t1\t1\t5\t5\t0\t1\tAC.T\thhhh\t1\n", " 40 -40 -40 -40\t-5 5 -40 -40\n"]),
    (read_profiles, [PROFILE]),
]


def check(path, data):
    if data:
        path.write_bytes(data[1:])
        try:
            READERS[data[0] % len(READERS)][0](path)
        except InputError as error:
            # Readers turn what they do not foresee into "damaged", which must not hide a slip of our own.
            assert not isinstance(error.__cause__, NameError | AttributeError | TypeError | Warning)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as scratch:
        (corpus := Path(scratch, "corpus")).mkdir()
        for number, (read, seeds) in enumerate(READERS):
            for place, seed in enumerate(seeds):
                (corpus / f"{number}-{place}").write_bytes(bytes([number]) + seed.encode())
                Path(scratch, "input").write_text(seed)
                read(Path(scratch, "input"))
        atheris.Setup([*sys.argv, str(corpus)], lambda data: check(Path(scratch, "input"), data))
        atheris.Fuzz()
