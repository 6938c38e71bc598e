"""What the scripts that drive a running Galaxy share. They run in Galaxy's own environment, given its URL and key."""

import sys
import time
from pathlib import Path
from typing import Any

import yaml
from bioblend.galaxy import GalaxyInstance
from galaxy.tool_util.deps.conda_util import hash_conda_packages, requirements_to_conda_targets
from galaxy.tool_util.parser import get_tool_source

ROOT = Path(__file__).resolve().parents[1]
REQUIREMENTS = requirements_to_conda_targets(get_tool_source(ROOT / "tools/call.xml").parse_requirements()[0])
ENVIRONMENT = Path(sys.prefix).parent / "conda/envs" / f"mulled-v1-{hash_conda_packages(REQUIREMENTS)}"


def check(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"not true: {claim}")
    print(f"true: {claim}")


def connect() -> GalaxyInstance:
    url, admin_key = sys.argv[1:]
    users = GalaxyInstance(url, admin_key).users
    user = next(iter(users.get_users()), None) or users.create_local_user("dev", "dev@example.org", admin_key)
    return GalaxyInstance(url, users.get_or_create_user_apikey(user["id"]))


def import_workflows(galaxy: GalaxyInstance) -> dict[str, str]:
    """Import all of ours, and return their ids by name."""
    ids, stale = {}, {}
    for path in (ROOT / "workflows").glob("*.gxwf.yml"):
        workflow = galaxy.workflows.import_workflow_dict(yaml.safe_load(path.read_text()))["id"]
        # planemo fills in the settings that a step leaves out, but the browser refuses to run such a workflow.
        edited = galaxy.make_get_request(f"{galaxy.url}/workflows/{workflow}/download?style=editor").json()
        if edited["upgrade_messages"]:
            stale[path.name] = edited["upgrade_messages"]
        ids[path.name.removesuffix(".gxwf.yml")] = workflow
    if stale:
        sys.exit(f"out of step with their tools: {stale}")
    return ids


def invoke(
    galaxy: GalaxyInstance, archive: Path, name: str, reads: str | None = None
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Run the main workflow on an upload of this name, and return the invocation and its jobs once they have ended."""
    history = galaxy.histories.create_history(archive.stem)["id"]
    uploaded = galaxy.tools.upload_file(str(archive), history, file_name=name)["outputs"][0]["id"]
    inputs = {"Run archive": {"src": "hda", "id": uploaded}, "Sample name": name, "Cycles in each read": reads}
    workflow = import_workflows(galaxy)["run-to-reads"]
    invocation = galaxy.workflows.invoke_workflow(workflow, inputs, history_id=history, inputs_by="name")["id"]
    deadline = time.monotonic() + 900
    while time.monotonic() < deadline:
        scheduled = galaxy.invocations.show_invocation(invocation)
        jobs = [galaxy.jobs.show_job(job["id"], True) for job in galaxy.jobs.get_jobs(invocation_id=invocation)]
        has_ended = {job["state"] for job in jobs} <= {"ok", "error", "paused"}
        if scheduled["state"] in ("scheduled", "completed", "failed") and jobs and has_ended:
            return scheduled, jobs
        time.sleep(2)
    sys.exit(f"the workflow is still {scheduled['state']}: {[(job['state'], job['stderr']) for job in jobs]}")
