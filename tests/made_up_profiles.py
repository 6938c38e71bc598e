"""Random profiles in HMMER3's text format, and sequences like them. As a script, it writes those of test-data/."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import LN2, hmmer_background
from seqodds.boltzmann.models.profile.random_targets import RandomTargets
from seqodds.io.letters import PLAIN


def made_up_profile(columns, alphabet="protein", seed=0, gaps=0.03, spread=0.25, name="made_up"):
    """A smaller `spread` gives more conserved columns."""
    rng, letters = np.random.default_rng(seed), len(PLAIN[alphabet])
    background = hmmer_background(alphabet)[:letters]
    emissions = 0.85 * rng.dirichlet(spread * letters * background, columns) + 0.15 * background
    opening, extending = rng.uniform(0.2, 1.8, (2, columns + 1)) * gaps, rng.uniform(0.2, 0.7, (2, columns + 1))
    opening[1, -1] = extending[1, 0] = extending[1, -1] = 0
    gap_states = 1 - extending[0], extending[0], 1 - extending[1], extending[1]
    return Profile(name, alphabet, emissions, np.column_stack([1 - opening.sum(axis=0), *opening, *gap_states]), {})


def calibrated(profile):
    """With the locations of HMMER's two laws fitted to random sequences, at a slope of ln 2."""
    models = (RandomTargets(profile, 100, None, statistic) for statistic in ("forward", "viterbi"))
    forward, viterbi = (model.score(model.draw_null(2000, np.random.default_rng(0))) for model in models)
    locations = np.quantile(forward, 0.96) + np.log2(0.04), -np.log2(np.mean(2**-viterbi))
    return replace(profile, calibration={"forward": (locations[0], LN2), "viterbi": (locations[1], LN2)})


def as_text(profile):
    def scores(probabilities):
        return "".join(f"{-np.log(p):z9.5f}" if p else "        *" for p in probabilities)

    plain = PLAIN[profile.alphabet]
    order, kind = np.argsort(list(plain)), "DNA" if profile.alphabet == "dna" else "amino"
    lines = ["HMMER3/f [made up]", f"NAME  {profile.name}", f"LENG  {len(profile)}", f"ALPH  {kind}", "CONS  yes"]
    for tag, statistic in (("MSV", "viterbi"), ("VITERBI", "viterbi"), ("FORWARD", "forward")):
        if profile.calibration:
            lines.append("STATS LOCAL {:8} {:8.4f} {:8.5f}".format(tag, *profile.calibration[statistic]))
    lines.append("HMM     " + "".join(f"{plain[code]:>9}" for code in order))
    lines.append(" " * 8 + "".join(f"{a}->{b}".rjust(9) for a, b in zip("mmmiidd", "midmimd", strict=True)))
    for node, transitions in enumerate(profile.transitions):
        if node:
            letter = chr(profile.consensus.letters[node - 1]).lower()
            lines.append(f"{node:7} {scores(profile.emissions[node - 1, order])}      - {letter} - - -")
        lines += [" " * 8 + scores(hmmer_background(profile.alphabet)[order]), " " * 8 + scores(transitions)]
    return "\n".join([*lines, "//\n"])


def unrelated(alphabet, length, rng):
    plain = list(PLAIN[alphabet])
    return "".join(rng.choice(plain, length, p=hmmer_background(alphabet)[: len(plain)]))


def member(profile, rng):
    """A letter from each match state, with a few left out or added."""
    letters = (rng.choice(list(PLAIN[profile.alphabet]), p=row / row.sum()) for row in profile.emissions)
    return "".join(
        x * (rng.random() > 0.03) + unrelated(profile.alphabet, 2 * (rng.random() < 0.02), rng) for x in letters
    )


def with_domains(profile, domains, flank, rng):
    pieces = (member(profile, rng) + unrelated(profile.alphabet, flank, rng) for _ in range(domains))
    return unrelated(profile.alphabet, flank, rng) + "".join(pieces)


if __name__ == "__main__":
    for alphabet, names in {"protein": ["alpha", "beta"], "dna": ["element"]}.items():
        rng = np.random.default_rng(1)
        profiles = [made_up_profile(50 - 20 * seed, alphabet, seed, 0.02, 0.1, name) for seed, name in enumerate(names)]
        Path(f"{alphabet}_profiles.hmm").write_text("".join(as_text(calibrated(profile)) for profile in profiles))
        shapes = {"one_domain": (1, 30), "two_domains": (2, 20), "unrelated": (0, 100)}
        records = (f">{name}\n{with_domains(profiles[0], *shape, rng)}\n" for name, shape in shapes.items())
        Path(f"{alphabet}_profile_targets.fasta").write_text("".join(records))
