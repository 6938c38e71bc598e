"""State a recurrence once, and get its optimum, partition function, samples, p-value and difference distribution."""

from seqodds.boltzmann.credibility.distribution import Distribution
from seqodds.boltzmann.models.recurrence.model import Ensemble, Recurrence, Solution
from seqodds.boltzmann.models.recurrence.rules import ModelError, Rule, Total
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort

__all__ = ["Distribution", "Effort", "Ensemble", "Estimate", "ModelError", "Recurrence", "Rule", "Solution", "Total"]
