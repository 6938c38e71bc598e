"""Honest odds on sequence data: on each base called from raw intensities, and on each alignment."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seqodds.basecall.api import call as call
    from seqodds.boltzmann.compare import pvalue as pvalue
    from seqodds.boltzmann.compare import pvalues as pvalues
    from seqodds.boltzmann.credibility.pairwise import credibility as credibility
    from seqodds.boltzmann.models.hmm.labellings import hmm_credibility as hmm_credibility
    from seqodds.boltzmann.models.hmm.model_file import read_hmm as read_hmm
    from seqodds.boltzmann.models.hmm.pvalues import hmm_pvalues as hmm_pvalues
    from seqodds.boltzmann.models.msa.scores import columns as columns
    from seqodds.boltzmann.models.profile.hmmer_file import read_profiles as read_profiles
    from seqodds.boltzmann.rna.credibility import rna_credibility as rna_credibility
    from seqodds.boltzmann.rna.folds import rna_folds as rna_folds
    from seqodds.boltzmann.rna.pvalues import rna_pvalues as rna_pvalues
    from seqodds.boltzmann.scoring import Scoring as Scoring
    from seqodds.calls.barcodes.export import barcodes as barcodes
    from seqodds.calls.fastq import write_fastq as write_fastq
    from seqodds.calls.reader import open_calls as open_calls
    from seqodds.images.api import spots as spots
    from seqodds.qc.report import assess as assess

__version__ = "0.2.0"

_HOMES = {
    "barcodes": "seqodds.calls.barcodes.export",
    "write_fastq": "seqodds.calls.fastq",
    "credibility": "seqodds.boltzmann.credibility.pairwise",
    "hmm_credibility": "seqodds.boltzmann.models.hmm.labellings",
    "read_hmm": "seqodds.boltzmann.models.hmm.model_file",
    "hmm_pvalues": "seqodds.boltzmann.models.hmm.pvalues",
    "columns": "seqodds.boltzmann.models.msa.scores",
    "pvalue": "seqodds.boltzmann.compare",
    "pvalues": "seqodds.boltzmann.compare",
    "rna_credibility": "seqodds.boltzmann.rna.credibility",
    "rna_folds": "seqodds.boltzmann.rna.folds",
    "rna_pvalues": "seqodds.boltzmann.rna.pvalues",
    "Scoring": "seqodds.boltzmann.scoring",
    "read_profiles": "seqodds.boltzmann.models.profile.hmmer_file",
    "assess": "seqodds.qc.report",
    "call": "seqodds.basecall.api",
    "spots": "seqodds.images.api",
    "open_calls": "seqodds.calls.reader",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> object:
    """Load a public name when it is first used, so that importing the package is instant."""
    if name not in _HOMES:
        raise AttributeError(f"module 'seqodds' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
