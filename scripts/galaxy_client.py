"""What the scripts that drive a running Galaxy share. They run in Galaxy's own environment, given its URL and key."""

import sys
from pathlib import Path

import yaml
from bioblend.galaxy import GalaxyInstance

ROOT = Path(__file__).resolve().parents[1]


def connect() -> GalaxyInstance:
    url, admin_key = sys.argv[1:]
    users = GalaxyInstance(url, admin_key).users
    user = next(iter(users.get_users()), None) or users.create_local_user("dev", "dev@example.org", admin_key)
    return GalaxyInstance(url, users.get_or_create_user_apikey(user["id"]))


def import_workflows(galaxy: GalaxyInstance) -> dict[str, str]:
    """Import all of ours, and return their ids by name."""
    ids = {}
    for path in (ROOT / "workflows").glob("*.gxwf.yml"):
        workflow = galaxy.workflows.import_workflow_dict(yaml.safe_load(path.read_text()))["id"]
        # planemo fills in the settings that a step leaves out, but the browser refuses to run such a workflow.
        edited = galaxy.make_get_request(f"{galaxy.url}/workflows/{workflow}/download?style=editor").json()
        if edited["upgrade_messages"]:
            sys.exit(f"{path.name} is out of step with its tools: {edited['upgrade_messages']}")
        ids[path.name.removesuffix(".gxwf.yml")] = workflow
    return ids
