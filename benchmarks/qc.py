"""The report's speed beside the caller's, its memory over many tiles, and how often its verdict is right.

python benchmarks/qc.py ../shared/bench [--seeds 5]
"""

import argparse
import logging
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from seqodds.basecall.caller import call_tile
from seqodds.basecall.options import CallOptions
from seqodds.calls.store import write_calls
from seqodds.intensities.tile import TileIdentity
from seqodds.qc.report import assess
from seqodds.simulate.settings import Settings
from seqodds.simulate.spots import simulate_spots
from seqodds.simulate.tile import simulate_tile

CASES = {
    "Healthy": {},
    "Healthy, 100 clusters": {"clusters": 100},
    "Healthy, 4 cycles": {"reads": "4"},
    "Healthy, 37 + 8 + 37": {"reads": "37,I8,37"},
    "Healthy amplicon": {"amplicon": True},
    "Healthy, noisy and uneven": {"noise": 0.13, "cycle_jitter": 0.06, "heavy_tails": 0.2, "missing": 0.01},
    "Healthy in-situ": {"spots": True, "reads": "11"},
    "Bubble over 20%: first, last and two adjacent cycles": {"bad_cycles": (1, 9, 10, 36), "bad_area": 0.2},
    "The same without positions": {"bad_cycles": (1, 9, 10, 36), "bad_area": 0.2, "positions": False},
    "Bubble over 5%": {"bad_cycles": (7, 36), "bad_area": 0.05, "bad_gain": 0.3},
    "Whole tile at half signal": {"bad_cycles": (1, 20, 36), "bad_area": 1, "bad_gain": 0.5},
    "Eight bad cycles to the end": {"bad_cycles": tuple(range(29, 37))},
    "Bubble, 150 clusters": {"bad_cycles": (12,), "clusters": 150},
    "Bubble, in-situ": {"spots": True, "reads": "11", "bad_cycles": (6,)},
    "Bubble, amplicon": {"bad_cycles": (12,), "amplicon": True},
}
# A child's ru_maxrss starts from its parent's, so the child reports its own peak.
MEASURED = """
import atexit, time
from seqodds.cli.main import run_and_exit
atexit.register(lambda: print(time.process_time(), open("/proc/self/status").read(), sep="\\n"))
run_and_exit()
"""


def cost(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of one command, on one thread. The peak needs Linux."""
    command = [sys.executable, "-c", MEASURED, *map(str, arguments), "--threads", "1", "--quiet"]
    seconds, status = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split("\n", 1)
    return float(seconds), int(status.split("VmHWM:")[1].split()[0]) / 1024


def speed(bench: Path, folder: Path) -> None:
    calls, reference = folder / "calls.h5", bench.parent / "data/phix/phiX174_illumina.fa"
    json, pdf, html = ([f"--{kind}", folder / f"report.{kind}"] for kind in ("json", "pdf", "html"))
    print("| Tile | `call` | JSON | PDF | PDF, HTML, JSON | PDF with `--reference` | Mappable reads kept by entropy |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    for preset in ("ga36", "clean76", "ga76"):
        subprocess.run([sys.executable, bench / "make_tile.py", preset, folder], check=True)
        jobs = [["call", folder / "s_1_0001.cif", "-o", calls]]
        jobs += [["qc", calls, *more] for more in (json, pdf, pdf + html + json, [*pdf, "--reference", reference])]
        times = " | ".join(f"{min(cost(*job)[0] for _ in range(2)):.1f}" for job in jobs)
        kept = assess([calls], reference=reference).numbers["control"]["roc"]["entropy"]["kept_at_10_percent"]
        print(f"| `{preset}` | {times} | {kept:.1%} |", flush=True)


def memory(folder: Path) -> None:
    tile = call_tile(simulate_tile(Settings(clusters=500))[0])
    print("\n| Tiles | CPU, s | Peak, MB |\n| --: | --: | --: |")
    for count in (1, 100, 1000):
        copies = (replace(tile, identity=TileIdentity(lane="1", tile=str(number))) for number in range(count))
        write_calls(folder / "many.h5", copies, {})
        seconds, megabytes = cost("qc", folder / "many.h5", "--pdf", folder / "report.pdf")
        print(f"| {count:,} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


def verdicts(folder: Path, seeds: int) -> None:
    print(
        "\n| Tile | Bad cycles found | Cycles wrongly flagged | Runs with another problem |\n| --- | --: | --: | --: |"
    )
    for number, (name, options) in enumerate(CASES.items()):
        settings = Settings(
            **{"clusters": 3000} | {key: options[key] for key in options.keys() - {"positions", "spots"}}
        )
        found = wrong = others = 0
        for seed in range(seeds):
            tile, _ = (simulate_spots if "spots" in options else simulate_tile)(settings, 1000 * number + seed)
            tile.positions = tile.positions if options.get("positions", True) else None
            model = CallOptions("seraphim" if seed % 3 == 2 else "full", settings.reads)
            write_calls(folder / "calls.h5", [call_tile(tile, model, threads=1)], {})
            numbers = assess([folder / "calls.h5"], threads=1).numbers
            found += len(set(numbers["flagged_cycles"]) & set(settings.bad_cycles))
            wrong += len(set(numbers["flagged_cycles"]) - set(settings.bad_cycles))
            others += any(problem.kind != "bad_cycle" for problem in numbers["problems"])
        planted = seeds * len(settings.bad_cycles)
        print(f"| {name} | {f'{found} of {planted}' if planted else '–'} | {wrong} | {others} of {seeds} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", type=Path, help="the folder of make_tile.py")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    logging.getLogger("seqodds").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        memory(Path(scratch))
        speed(args.bench.resolve(), Path(scratch))
        verdicts(Path(scratch), args.seeds)


if __name__ == "__main__":
    main()
