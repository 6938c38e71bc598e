"""Give a new Galaxy the workflows and a history of simulated examples, and build the tools' requirements."""

import shutil
import sys
import tempfile
import time

from galaxy_client import ENVIRONMENT, ROOT, connect, import_workflows

EXAMPLES = {
    "protein_profile_targets.fasta": "fasta",
    "protein_profiles.hmm": "hmm3",
    "protein_hits.tsv": "tabular",
    "proteins.fasta": "fasta",
    "barcode_library.tsv": "tabular",
    "family.fasta": "fasta",
    "image_library.tsv": "tabular",
    "spots_long.csv": "csv",
    "genome.fasta": "fasta",
    "run.tar": "tar",
}

if __name__ == "__main__":
    galaxy = connect()
    import_workflows(galaxy)
    history = galaxy.histories.create_history("SeqOdds examples (simulated)")["id"]
    with tempfile.TemporaryDirectory() as scratch:
        images = shutil.make_archive(f"{scratch}/images", "tar", ROOT / "test-data/images")
        galaxy.tools.upload_file(images, history, file_type="tar")
    for name, datatype in EXAMPLES.items():
        galaxy.tools.upload_file(str(ROOT / "test-data" / name), history, file_type=datatype)
    galaxy.tools.install_dependencies("seqodds_call")
    if not (ENVIRONMENT / "bin/python").exists():
        sys.exit("the tools' requirements could not be installed; see galaxy.log")
    while (state := galaxy.histories.get_status(history)["state"]) != "ok":
        if state == "error":
            sys.exit("the examples could not be uploaded; see galaxy.log")
        time.sleep(1)
