"""Run two jobs in a container, as Galaxy would with the manual's settings, and see that only the first compiles.

Arguments: the folder of an Apptainer installation, and a scratch folder.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml
from galaxy.tool_util.deps.container_classes import DockerContainer, SingularityContainer
from galaxy.tool_util.deps.dependencies import AppInfo, JobInfo, ToolInfo
from galaxy_client import ENVIRONMENT, ROOT, check

SECTION = (ROOT / "docs/galaxy.md").read_text().partition("### In containers")[2]
SETTINGS = yaml.safe_load(re.search(r"```yaml\n(.*?)```", SECTION, re.S)[1])["execution"]["environments"]
CACHE = SETTINGS["seqodds_singularity"]["singularity_env_SEQODDS_CACHE_DIR"]
STRANGER = 4321  # an owner whom the container cannot name, as root is to a user's container
JOB = (
    f"env NUMBA_DEBUG_CACHE=1 PYTHONPATH={ROOT}/lib {ENVIRONMENT}/bin/python -m seqodds qc "
    f"{ROOT}/test-data/tile_calls.h5 --reference {ROOT}/test-data/genome.fasta"
)


def command_line(kind: type, image: str, settings: dict[str, str], job: Path) -> str:
    folders = {name: job / name for name in ("working", "tmp", "home", "outputs", "configs")}
    for folder in folders.values():
        folder.mkdir(parents=True)
    info = JobInfo(str(folders["working"]), str(ROOT), str(job), str(folders["tmp"]), str(folders["home"]), "galaxy")
    app = AppInfo(galaxy_root_dir=str(job), default_file_path=str(folders["outputs"]), container_image_cache_path=".")
    return kind(image, app, ToolInfo(profile=25.1), settings, info, None).containerize_command(JOB)


def empty_image(image: Path) -> None:
    """The system and the tools' requirements are mounted into it, read-only."""
    for folder in ("usr", "etc", "tmp", "proc", "sys", "dev", "var/tmp", CACHE.lstrip("/")):
        (image / folder).mkdir(parents=True)
    for folder in ("bin", "lib", "lib64"):
        (image / folder).symlink_to(f"usr/{folder}")
    for name in ("passwd", "group", "resolv.conf"):
        (image / "etc" / name).touch()
    if os.geteuid() == 0:
        os.chown(image / Path(CACHE).parent.relative_to("/"), STRANGER, STRANGER)


def main() -> None:
    apptainer, scratch = map(Path, sys.argv[1:])
    docker = command_line(DockerContainer, "image", SETTINGS["seqodds_docker"], scratch / "docker")
    check(f"SEQODDS_CACHE_DIR={CACHE}" in docker and f"{CACHE}:{CACHE}:rw" in docker, "Docker is given the cache")
    if subprocess.run(["unshare", "--map-root-user", "true"]).returncode:
        print("no user namespaces here, so no container was run")
        return
    empty_image(image := scratch / "image")
    (cache := scratch / "cache").mkdir(mode=0o700)
    settings = SETTINGS["seqodds_singularity"] | {"singularity_run_extra_arguments": "--userns"}
    volumes = settings["singularity_volumes"].replace(f"{CACHE}:rw", f"{cache}:{CACHE}:rw")
    settings["singularity_volumes"] = f"{volumes},/usr:ro,{ENVIRONMENT}:ro"
    printed = [
        subprocess.check_output(
            ["bash", "-c", command_line(SingularityContainer, str(image), settings, scratch / job)],
            env={"PATH": f"{apptainer}/bin:/usr/bin:/bin"},
            text=True,
        )
        for job in ("first", "second")
    ]
    check("data saved" in printed[0] and "match the reference" in printed[0], "the first job in a container compiled")
    check("data loaded" in printed[1] and "data saved" not in printed[1], "the second found its kernels")


if __name__ == "__main__":
    main()
