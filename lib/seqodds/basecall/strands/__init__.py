"""The strand model: few parameters, any phasing, slips, dropouts and junk. It starts every fit."""
