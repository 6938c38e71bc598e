"""Run the first workflow in a Galaxy that sends our jobs to Pulsar, and compare it with one command-line run."""

import gzip
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

from bioblend.galaxy import GalaxyInstance
from galaxy_client import ENVIRONMENT, ROOT, check, connect, invoke

NAME = """Zoë's "$(echo two)" tiles; #1"""  # must stay text, as a dataset's name and as the sample's
REAL_RUN = ROOT.parent / "shared/data/illumina/rta_run"  # not ours to ship, and skipped where absent


def seqodds(*arguments: object) -> None:
    """The command, with the packages that jobs get. Like them it sees no variable that could change how BLAS rounds."""
    command = [ENVIRONMENT / "bin/python", "-m", "seqodds", *map(str, arguments), "--quiet"]
    subprocess.run(command, env={"PYTHONPATH": str(ROOT / "lib")}, check=True)


def run_workflow(galaxy: GalaxyInstance, archive: Path, reads: str | None) -> dict[str, bytes]:
    scheduled, jobs = invoke(galaxy, archive, NAME, reads)
    states = [(job["state"], job["stderr"]) for job in jobs]
    check(all(state == "ok" for state, _ in states), f"every job went well: {states}")
    commands = [job["command_line"] for job in jobs]
    staged = all("/pulsar/staging/" in command and "/sender/" not in command for command in commands)
    check(staged, f"all {len(jobs)} jobs used only files that were sent to Pulsar")
    return {label: galaxy.datasets.download_dataset(output["id"]) for label, output in scheduled["outputs"].items()}


def compare(galaxy: GalaxyInstance, archive: Path, reads: str | None) -> None:
    calls, fastq, report = (archive.with_suffix(suffix) for suffix in (".h5", ".fastq", ".json"))
    seqodds("call", archive, "-o", calls, *(["--reads", reads] if reads else []))
    seqodds("fastq", calls, "-o", fastq)
    seqodds("qc", calls, "--json", report)
    remote = run_workflow(galaxy, archive, reads)
    expected = fastq.read_bytes()
    count = expected.count(b"\n") // 4
    check(count > 0 and gzip.decompress(remote["Reads"]) == expected, f"{archive.name} gave the same {count} reads")
    ours, theirs = json.loads(report.read_text()), json.loads(remote["QC numbers"])
    check(all(ours[part] == theirs[part] for part in ("sample", "cycles", "verdict")), "the QC numbers are the same")
    check(theirs["name"] == NAME, "the name stayed text")


def main() -> None:
    galaxy = connect()
    galaxy.tools.install_dependencies("seqodds_call")
    with tempfile.TemporaryDirectory() as scratch:
        # So crowded that the calls would differ if the positions were lost on the way.
        crowded = Path(scratch, "crowded.tar")
        seqodds("simulate", "-o", crowded, "--tiles=2", "--clusters=3000", "--reads=25,I6,25", "--density=0.1")
        compare(galaxy, crowded, None)  # its reads come from RunInfo.xml, through split
        if not REAL_RUN.is_dir():
            print("skipped the real run, which is absent")
            return
        with tarfile.open(real := Path(scratch, "real.tar"), "w") as archive:
            archive.add(REAL_RUN, REAL_RUN.name)
        compare(galaxy, real, "4")


if __name__ == "__main__":
    main()
