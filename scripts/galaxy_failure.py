"""Give the main workflow an archive that holds no run, and check what its user then sees in the history."""

import re
import tarfile
import tempfile
from pathlib import Path

from galaxy_client import ROOT, check, connect, invoke


def main() -> None:
    galaxy = connect()
    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(archive := Path(scratch, "run.tar"), "w") as packed:
            packed.add(ROOT / "test-data/genome.fasta", "genome.fasta")
        invocation, _ = invoke(galaxy, archive, "Zoë's run")
    items = galaxy.histories.show_history(invocation["history_id"], contents=True, visible=True, details="all")
    red = [item for item in items if item.get("state") == "error"]
    check(bool(red), "a dataset in the history is red")
    first, *later = (item["misc_info"].strip() for item in red)
    check(first.startswith("Give ") and "Zoë_s run: holds no intensity files" in first, f"the first says: {first}")
    check(all(words.startswith("Open the first red item") for words in later), f"the others point to it: {later}")
    check(not re.search(r"--\w|/\w+/|CALLS", " ".join([first, *later])), "none names a flag or a path")


if __name__ == "__main__":
    main()
