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


def import_workflow(galaxy: GalaxyInstance, path: Path) -> str:
    return galaxy.workflows.import_workflow_dict(yaml.safe_load(path.read_text()))["id"]
