#!/bin/bash
# Check the wrappers against a real Galaxy and Tool Shed, installed from PyPI and started afresh on loopback.
#
# usage: scripts/galaxy.sh STEP...
#   install   only install Galaxy, planemo and conda (every other step does so when needed)
#   lint      planemo's lint, shed_lint and workflow_lint
#   test      tool and workflow tests on the checkout's wrappers, then a real run archive if ../shared has one
#   shed      upload to a local Tool Shed, install from it into a new Galaxy, and test there
#   serve     leave a Galaxy with the suite running, until interrupted
#
# GALAXY_HOME: where installs, logs and reports are kept.   GALAXY_PORT, SHED_PORT: ports.
# TOOLS: the wrappers to test, such as "call fastq" (default: all).
set -euo pipefail
shopt -s nullglob

repo=$(realpath "$(dirname "$0")/..")
home=${GALAXY_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/seqodds-galaxy}
galaxy_port=${GALAXY_PORT:-18080}
shed_port=${SHED_PORT:-19009}
galaxy_url=http://127.0.0.1:$galaxy_port
shed_url=http://127.0.0.1:$shed_port
key=localtestkey
releases="galaxy==26.1.2 galaxy-tool-shed==26.1.2 planemo==0.75.47"
servers=()

say() { echo "[${SECONDS}s] $*"; }
fail() { echo "galaxy.sh: $*" >&2; exit 1; }

install() {
    [ "$(cat "$home/installed" 2>/dev/null)" != "$releases" ] || return 0
    local conda
    conda=$(type -P micromamba mamba conda | head -1) || true
    [ -n "$conda" ] || fail "Galaxy builds the tools' requirements with conda: put micromamba, mamba or conda on PATH"
    say "installing Galaxy in $home"
    python3 -m venv "$home/uv"
    "$home/uv/bin/pip" -q install uv
    "$home/uv/bin/uv" venv -q --clear -p python3 "$home/gx"
    echo 'certifi==2026.7.22' >"$home/overrides.txt"  # the release that Galaxy pins may not be installable
    # shellcheck disable=SC2086
    "$home/uv/bin/uv" pip install -q --compile-bytecode -p "$home/gx" --override "$home/overrides.txt" $releases
    rm -rf "$home/conda"
    "$conda" create -q -y -p "$home/conda" --override-channels -c conda-forge conda python=3.12
    echo "$releases" >"$home/installed"
    say installed
}

stop_servers() {
    for pid in "${servers[@]}"; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
    servers=()
}

start_server() { # URL LOG COMMAND...
    local url=$1 log=$2
    shift 2
    # planemo tests the wrappers that the server loaded, so one that is already there would give false passes.
    if curl -s -o /dev/null "$url"; then fail "$url is in use; set GALAXY_PORT or SHED_PORT"; fi
    (cd "$(dirname "$log")" && exec "$@") >"$log" 2>&1 &
    servers+=($!)
    for _ in $(seq 600); do
        if curl -sf -o /dev/null "$url/api/version"; then say "$url is up"; return; fi
        kill -0 "${servers[-1]}" 2>/dev/null || break
        sleep 1
    done
    tail -30 "$log"
    fail "$url did not start; see $log"
}

start_galaxy() { # NAME [WRAPPER...]
    local folder=$run/$1
    shift
    mkdir -p "$folder"
    {
        echo '<toolbox><tool file="data_source/upload.xml"/>'
        echo '<tool file="stats/filtering.xml"/><tool file="filters/sorter.xml"/>'
        echo '<section id="seqodds" name="SeqOdds">'
        for wrapper in "$@"; do echo "<tool file=\"$wrapper\"/>"; done
        echo '</section><section id="collections" name="Collection operations">'
        grep model_tools_path "$home"/gx/lib/python3*/site-packages/galaxy/config/sample/tool_conf.xml.sample
        echo '</section></toolbox>'
    } >"$folder/tool_conf.xml"
    echo "<tool_sheds><tool_shed name=\"local\" url=\"$shed_url/\"/></tool_sheds>" >"$folder/tool_sheds_conf.xml"
    cat >"$folder/galaxy.yml" <<E
galaxy:
  data_dir: $folder/data
  managed_config_dir: $folder/data/config
  tool_config_file: $folder/tool_conf.xml
  tool_sheds_config_file: $folder/tool_sheds_conf.xml
  galaxy_infrastructure_url: $galaxy_url
  id_secret: local-test-only
  bootstrap_admin_api_key: $key
  admin_users: dev@example.org
  single_user: dev@example.org
  conda_auto_init: false
  conda_auto_install: true
  conda_prefix: $home/conda
  conda_ensure_channels: conda-forge
  enable_mulled_containers: false
  involucro_auto_init: false
  container_resolvers: [{type: explicit}]
  tool_training_recommendations: false
  gtn_database_refresh_interval: 0
  enable_celery_tasks: false
  log_level: INFO
  job_config:
    runners:
      local: {load: "galaxy.jobs.runners.local:LocalJobRunner", workers: 2}
    execution:
      default: local
      environments:
        local:
          runner: local
          env: [{name: SEQODDS_CACHE_DIR, value: "$home/kernels"}]
E
    start_server "$galaxy_url" "$folder/galaxy.log" \
        galaxy-web --config "$folder/galaxy.yml" --bind "127.0.0.1:$galaxy_port"
}

start_shed() {
    local folder=$run/shed
    mkdir -p "$folder/tmp"  # the shed does not create it, and uploads then fail
    cat >"$folder/tool_shed.yml" <<E
tool_shed:
  database_connection: sqlite:///$folder/shed.sqlite?isolation_level=IMMEDIATE
  hgweb_config_dir: $folder
  file_path: $folder/files
  new_file_path: $folder/tmp
  tool_shed_url: $shed_url
  bootstrap_admin_api_key: $key
  id_secret: local-test-only
  use_heartbeat: false
  log_level: INFO
E
    start_server "$shed_url" "$folder/shed.log" env TOOL_SHED_CONFIG_FILE="$folder/tool_shed.yml" \
        uvicorn --factory tool_shed.webapp.fast_factory:factory --host 127.0.0.1 --port "$shed_port"
}

planemo_test() { # REPORT_NAME [PATH...]
    local name=$1
    shift
    [ $# -gt 0 ] || return 0
    planemo test --engine external_galaxy --galaxy_url "$galaxy_url" --galaxy_admin_key $key --no_shed_install \
        --test_output "$run/$name.html" --test_output_json "$run/$name.json" "$@" ||
        fail "$name failed; see $run/$name.html"
    say "$name passed"
}

shed_setting() { # KEY: its value in .shed.yml, a line for each item
    python -c 'import sys, yaml
value = yaml.safe_load(open(sys.argv[1]))[sys.argv[2]]
print("\n".join(value) if isinstance(value, list) else value)' "$repo/.shed.yml" "$1"
}

shed_post() { # RESOURCE JSON
    curl -sf -o /dev/null -H "x-api-key: $key" -H 'Content-Type: application/json' "$shed_url/api/$1" -d "$2"
}

step_install() { :; }

step_lint() {
    local strict=(--report_level warn --fail_level warn)
    # RequiredFilesExist does not follow the link tools/lib; shed_lint runs it on the tree that ships.
    # The other skipped checks would ask outside hosts. Add --ensure_metadata once .shed.yml has a public address.
    planemo lint "${strict[@]}" --skip RequiredFilesExist,BioToolsValid "${wrappers[@]}"
    planemo shed_lint "${strict[@]}" --tools --skip version_bumped,BioToolsValid "$repo"
    [ ${#workflows[@]} = 0 ] || planemo workflow_lint "${strict[@]}" "${workflows[@]}"
    say "lint passed"
}

step_test() {
    start_galaxy checkout "${wrappers[@]}"
    planemo_test tools "${tested[@]}"
    planemo_test workflows "${workflows[@]}"
    python "$repo/scripts/galaxy_real_run.py" "$galaxy_url" $key "$repo/../shared/data/illumina/rta_run"
    stop_servers
}

step_serve() {
    start_galaxy served "${wrappers[@]}"
    wait
}

step_shed() {
    local name owner category shed_key
    name=$(shed_setting name)
    owner=$(shed_setting owner)
    start_shed
    shed_post users "{\"username\":\"$owner\",\"email\":\"owner@example.org\",\"password\":\"localpass1\"}"
    shed_setting categories | while read -r category; do
        shed_post categories "{\"name\":\"$category\",\"description\":\"$category\"}"
    done
    shed_key=$(curl -sf -u owner@example.org:localpass1 "$shed_url/api/authenticate/baseauth" |
        python -c 'import json, sys; print(json.load(sys.stdin)["api_key"])')
    planemo shed_create --shed_target "$shed_url" --shed_key "$shed_key" "$repo"

    start_galaxy installed  # it knows nothing of the checkout
    shed-tools install -g "$galaxy_url" -a $key --toolshed "$shed_url" --name "$name" --owner "$owner" \
        --section-label SeqOdds
    for _ in $(seq 30); do
        curl -s "$galaxy_url/api/tools?in_panel=false" | grep "repos/$owner/$name/" >/dev/null && break
        sleep 1
    done
    # Tool tests resolve short ids to the installed tools, and use their tests and data. Workflows need full ids.
    planemo_test shed_tools "${tested[@]}"
    mkdir -p "$run/copy/workflows"
    ln -s "$repo/test-data" "$run/copy/test-data"
    [ ${#workflows[@]} = 0 ] || cp -r "$repo/workflows" "$run/copy/"
    python - "127.0.0.1:$shed_port/repos/$owner/$name" "$run"/copy/workflows/*.gxwf.yml <<'E'
import sys, yaml
for path in sys.argv[2:]:
    workflow = yaml.safe_load(open(path))
    for step in workflow["steps"].values():
        if step.get("tool_id", "").startswith("seqodds_"):
            step["tool_id"] = f"{sys.argv[1]}/{step['tool_id']}/{step['tool_version']}"
    yaml.safe_dump(workflow, open(path, "w"), sort_keys=False)
E
    planemo_test shed_workflows "$run"/copy/workflows/*.gxwf.yml
    stop_servers
}

[ $# -gt 0 ] || fail "name a step: install, lint, test, shed or serve"
for step in "$@"; do declare -F "step_$step" >/dev/null || fail "unknown step: $step"; done
mapfile -t wrappers < <(grep -l '<tool ' "$repo"/tools/*.xml)
tested=()
for tool in ${TOOLS:-}; do tested+=("$repo/tools/$tool.xml"); done
[ ${#tested[@]} -gt 0 ] || tested=("${wrappers[@]}")
workflows=("$repo"/workflows/*.gxwf.yml)

mkdir -p "$home"
install
export PATH=$home/gx/bin:$PATH
run=$(mktemp -d "$home/run.XXXX")
trap stop_servers EXIT
for step in "$@"; do "step_$step"; done
say "done; logs and reports are in $run"
