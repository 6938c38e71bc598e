"""The linear model: phasing, dye build-up, neighbours, local faults and heavy-tailed noise."""
