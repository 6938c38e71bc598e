"""Upload a tar of a real run to Galaxy, and follow it through call and fastq: galaxy_real_run.py URL KEY RUN.

It runs in Galaxy's own environment. The run is not ours to ship, so the check is skipped where it is absent.
"""

import gzip
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from bioblend.galaxy import GalaxyInstance

# A name that the wrappers must treat as text.
NAME = """my run's "$(echo two)" tiles; #1.tar"""


def main(url: str, admin_key: str, run: Path) -> None:
    if not run.is_dir():
        print(f"skipped the real run: {run} is absent")
        return
    users = GalaxyInstance(url, admin_key).users
    user = next(iter(users.get_users()), None) or users.create_local_user("dev", "dev@example.org", "localpass1")
    galaxy = GalaxyInstance(url, users.get_or_create_user_apikey(user["id"]))
    history = galaxy.histories.create_history("A real run")["id"]

    def output(started: dict[str, Any]) -> dict[str, str]:
        galaxy.jobs.wait_for_job(job := started["jobs"][0]["id"], interval=1, check=False)
        if (ended := galaxy.jobs.show_job(job, full_details=True))["state"] != "ok":
            sys.exit(f"{ended['tool_id']} failed: {ended['stderr']}")
        return {"src": "hda", "id": started["outputs"][0]["id"]}

    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(path := Path(scratch, "run.tar"), "w") as archive:
            archive.add(run, run.name)
        uploaded = output(galaxy.tools.upload_file(str(path), history, file_name=NAME))
    calls = output(galaxy.tools.run_tool(history, "seqodds_call", {"source|input": uploaded}))
    reads = output(galaxy.tools.run_tool(history, "seqodds_fastq", {"calls": calls, "filters|keep": "all"}))

    headers = gzip.decompress(galaxy.datasets.download_dataset(reads["id"])).decode().splitlines()[::4]
    found = Counter("s_{}_{}".format(*header.split(":")[3:5]) for header in headers)
    # A CIF's header gives its clusters in bytes 9 to 12.
    expected = {cif.stem: int.from_bytes(cif.read_bytes()[9:13], "little") for cif in run.glob("*/C1.1/*.cif")}
    if not expected or found != expected:
        sys.exit(f"the real run gave the reads {dict(found)}, but has the clusters {expected}")
    print(f"the real run gave a read for every cluster: {dict(found)}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
