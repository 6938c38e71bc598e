"""Copy the workflows and their tests to a folder, with the full tool ids that an install from a Tool Shed needs."""

import argparse
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def publish(folder: Path, shed: str) -> None:
    settings = dict(re.findall(r"^(owner|name): (.+)", (ROOT / ".shed.yml").read_text(), re.M))
    full_id = rf"tool_id: {shed}/repos/{settings['owner']}/{settings['name']}/\1/\3\2\3"
    folder.mkdir(parents=True, exist_ok=True)
    for path in (ROOT / "workflows").glob("*.yml"):
        text = re.sub(r"tool_id: (seqodds_\w+)(\n +tool_version: )(\S+)", full_id, path.read_text())
        for name in re.findall(r"\.\./test-data/([\w./]+)", text):
            (folder / "test-data" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "test-data" / name, folder / "test-data" / name)
        (folder / path.name).write_text(text.replace("../test-data/", "test-data/"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shed", default="toolshed.g2.bx.psu.edu", help="its host (default: %(default)s)")
    publish(**vars(parser.parse_args()))
