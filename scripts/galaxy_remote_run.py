"""Run the first workflow in a Galaxy that sends our jobs to Pulsar, and compare it with one command-line run."""

import gzip
import json
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from bioblend.galaxy import GalaxyInstance
from galaxy.tool_util.deps.conda_util import hash_conda_packages, requirements_to_conda_targets
from galaxy.tool_util.parser import get_tool_source
from galaxy_client import ROOT, connect, import_workflows

NAME = """my run's "$(echo two)" tiles; #1"""  # must stay text, as a dataset's name and as the sample's
REAL_RUN = ROOT.parent / "shared/data/illumina/rta_run"  # not ours to ship, and skipped where absent
REQUIREMENTS = requirements_to_conda_targets(get_tool_source(ROOT / "tools/call.xml").parse_requirements()[0])
ENVIRONMENT = Path(sys.prefix, "../conda/envs", f"mulled-v1-{hash_conda_packages(REQUIREMENTS)}")


def check(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"not true: {claim}")
    print(f"true: {claim}")


def seqodds(*arguments: object) -> None:
    """The command, with the packages that jobs get. Like them it sees no variable that could change how BLAS rounds."""
    command = [ENVIRONMENT / "bin/python", "-m", "seqodds", *map(str, arguments), "--quiet"]
    subprocess.run(command, env={"PYTHONPATH": str(ROOT / "lib")}, check=True)


def run_workflow(galaxy: GalaxyInstance, archive: Path, reads: str | None) -> dict[str, bytes]:
    history = galaxy.histories.create_history(archive.stem)["id"]
    uploaded = galaxy.tools.upload_file(str(archive), history, file_name=NAME)["outputs"][0]["id"]
    inputs = {"Run archive": {"src": "hda", "id": uploaded}, "Sample name": NAME, "Cycles in each read": reads}
    workflow = import_workflows(galaxy)["run-to-reads"]
    invocation = galaxy.workflows.invoke_workflow(workflow, inputs, history_id=history, inputs_by="name")["id"]
    deadline = time.monotonic() + 900
    while True:
        scheduled = galaxy.invocations.show_invocation(invocation)
        jobs = [galaxy.jobs.show_job(job["id"], True) for job in galaxy.jobs.get_jobs(invocation_id=invocation)]
        states = {job["state"] for job in jobs}
        if scheduled["state"] in ("scheduled", "completed") and states == {"ok"}:
            break
        if "error" in states or scheduled["state"] == "failed" or time.monotonic() > deadline:
            sys.exit(f"the workflow is {scheduled['state']}: {[(job['state'], job['stderr']) for job in jobs]}")
        time.sleep(2)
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
        compare(galaxy, crowded, "25,I6,25")
        if not REAL_RUN.is_dir():
            print("skipped the real run, which is absent")
            return
        with tarfile.open(real := Path(scratch, "real.tar"), "w") as archive:
            archive.add(REAL_RUN, REAL_RUN.name)
        compare(galaxy, real, None)


if __name__ == "__main__":
    main()
