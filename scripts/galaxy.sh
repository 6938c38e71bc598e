#!/bin/bash
# Check the wrappers against a real Galaxy, Tool Shed and Pulsar, installed from PyPI and started afresh on loopback.
#
# usage: scripts/galaxy.sh STEP...
#   install   only install Galaxy, planemo and conda (every other step does so when needed)
#   lint      planemo's lint, shed_lint and workflow_lint
#   test      tool and workflow tests on the checkout's wrappers, and what a user sees when a workflow fails
#   shed      upload to a local Tool Shed, install from it into a new Galaxy, and run the same tests there
#   pulsar    run a workflow on a Pulsar that shares no data with Galaxy, and compare it with the command line
#   container run two jobs in Apptainer with the manual's settings, and see that the second does not compile
#   serve     leave a Galaxy with the suite, its workflows and example data running, until interrupted
#
# GALAXY_HOME: where installs, logs and reports are kept.   GALAXY_PORT, SHED_PORT, PULSAR_PORT: ports.
# ONLY: the wrappers and workflows to test, such as "call fastq run-to-reads" (default: all).
set -euo pipefail
shopt -s nullglob

repo=$(realpath "$(dirname "$0")/..")
home=${GALAXY_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/seqodds-galaxy}
galaxy_address=127.0.0.1:${GALAXY_PORT:-18080}
shed_address=127.0.0.1:${SHED_PORT:-19009}
pulsar_address=127.0.0.1:${PULSAR_PORT:-18913}
galaxy_url=http://$galaxy_address
shed_url=http://$shed_address
key=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
releases="galaxy==26.1.2 galaxy-tool-shed==26.1.2 planemo==0.75.47"
servers=()

say() { echo "[${SECONDS}s] $*"; }
fail() { echo "galaxy.sh: $*" >&2; exit 1; }

conda_create() { # FOLDER PACKAGE...
    local conda
    conda=$(type -P micromamba mamba conda | head -1) || true
    [ -n "$conda" ] || fail "Galaxy builds the tools' requirements with conda: put micromamba, mamba or conda on PATH"
    rm -rf "$1"
    "$conda" create -q -y -p "$1" --override-channels -c conda-forge "${@:2}"
}

install() {
    [ "$(cat "$home/installed" 2>/dev/null)" != "$releases" ] || return 0
    say "installing Galaxy in $home"
    python3 -m venv "$home/uv"
    "$home/uv/bin/pip" -q install uv
    "$home/uv/bin/uv" venv -q --clear -p python3 "$home/gx"
    echo 'certifi==2026.7.22' >"$home/overrides.txt"  # the release that Galaxy pins may not be installable
    # shellcheck disable=SC2086
    "$home/uv/bin/uv" pip install -q --compile-bytecode -p "$home/gx" --override "$home/overrides.txt" $releases
    conda_create "$home/conda" conda python=3.12
    echo "$releases" >"$home/installed"
    say installed
}

start() { # LOG COMMAND...: in a process group of its own, so that its children end with it
    local log=$1
    shift
    set -m
    (cd "$(dirname "$log")" && exec "$@") </dev/null >"$log" 2>&1 &
    set +m
    servers+=($!)
}

start_server() { # URL_THAT_ANSWERS LOG COMMAND...
    local url=$1 log=$2
    shift 2
    # planemo tests the wrappers that the server loaded, so one that is already there would give false passes.
    if curl -s -o /dev/null "$url"; then fail "$url is in use; set GALAXY_PORT, SHED_PORT or PULSAR_PORT"; fi
    start "$log" "$@"
    for _ in $(seq 600); do
        if curl -sf -m 30 -o /dev/null "$url"; then say "started $(basename "$log" .log)"; return; fi
        kill -0 "${servers[-1]}" 2>/dev/null || break
        sleep 1
    done
    tail -30 "$log"
    fail "$url did not start; see $log"
}

stop_servers() {
    for pid in "${servers[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
    for pid in "${servers[@]}"; do
        for _ in $(seq 100); do kill -0 "$pid" 2>/dev/null && sleep 0.2 || break; done
        kill -KILL -- "-$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
    servers=()
}

start_galaxy() { # NAME ENVIRONMENT [WRAPPER...]: our tools run in the job environment `local` or `pulsar`
    local folder=$run/$1 environment=$2
    shift 2
    mkdir -p "$folder"
    {
        echo '<toolbox><tool file="data_source/upload.xml"/><section id="seqodds" name="SeqOdds">'
        for wrapper in "$@"; do echo "<tool file=\"$wrapper\"/>"; done
        echo '</section><section id="filter" name="Filter and Sort">'
        echo '<tool file="stats/filtering.xml"/><tool file="filters/sorter.xml"/></section></toolbox>'
    } >"$folder/tool_conf.xml"
    echo "<tool_sheds><tool_shed name=\"local\" url=\"$shed_url/\"/></tool_sheds>" >"$folder/tool_sheds_conf.xml"
    echo seqodds_qc >"$folder/sanitize_allowlist.txt"  # or Galaxy shows the report's web page as source text
    cat >"$folder/galaxy.yml" <<E
galaxy:
  data_dir: $folder/data
  managed_config_dir: $folder/data/config
  database_connection: sqlite:///$folder/galaxy.sqlite?isolation_level=IMMEDIATE&timeout=120
  tool_config_file: $folder/tool_conf.xml
  tool_sheds_config_file: $folder/tool_sheds_conf.xml
  sanitize_allowlist_file: $folder/sanitize_allowlist.txt
  galaxy_infrastructure_url: $galaxy_url
  id_secret: $key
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
  log_level: INFO
  # A worker that stays up sets metadata; otherwise each job spends seconds importing Galaxy to do so.
  enable_celery_tasks: true
  metadata_strategy: directory_celery
  amqp_internal_connection: sqlalchemy+sqlite:///$folder/control.sqlite?isolation_level=IMMEDIATE&timeout=120
  celery_conf:
    result_backend: db+sqlite:///$folder/results.sqlite?isolation_level=IMMEDIATE&timeout=120
  job_handler_monitor_sleep: 0.3
  job_config:
    runners:
      local: {load: "galaxy.jobs.runners.local:LocalJobRunner", workers: 2}
      pulsar: {load: "galaxy.jobs.runners.pulsar:PulsarRESTJobRunner"}
    execution:
      default: $environment
      environments:
        local:
          runner: local
        pulsar:
          runner: pulsar
          url: http://$pulsar_address/
          private_token: "$key"
          default_file_action: transfer
          dependency_resolution: remote
    tools: [{class: local, environment: local}]
E
    start_server "$galaxy_url/api/version" "$folder/galaxy.log" \
        galaxy-web --config "$folder/galaxy.yml" --bind "$galaxy_address"
    start "$folder/celery.log" env GALAXY_CONFIG_FILE="$folder/galaxy.yml" celery --app galaxy.celery worker \
        --pool threads --concurrency 2 --queues celery,galaxy.internal,galaxy.external \
        --without-gossip --without-mingle --without-heartbeat --loglevel INFO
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
  id_secret: $key
  use_heartbeat: false
  log_level: INFO
E
    start_server "$shed_url/api/version" "$folder/shed.log" env TOOL_SHED_CONFIG_FILE="$folder/tool_shed.yml" \
        uvicorn --factory tool_shed.webapp.fast_factory:factory --host 127.0.0.1 --port "${shed_address#*:}"
}

start_pulsar() { # FOLDER...: those to hide from it
    local folder=$run/pulsar hidden=()
    mkdir -p "$folder"
    cat >"$folder/app.yml" <<E
private_token: "$key"
staging_directory: $folder/staging
persistence_directory: $folder/persisted
tool_dependency_dir: $folder/dependencies
dependency_resolution:
  resolvers:
  - {type: conda, prefix: "$home/conda", ensure_channels: conda-forge, auto_init: false, auto_install: true}
managers:
  _default_: {type: queued_python, num_concurrent_jobs: 2}
E
    if unshare --map-root-user --mount mount -t tmpfs empty "$1" 2>/dev/null; then
        # shellcheck disable=SC2016
        hidden=(unshare --map-root-user --mount sh -ec
            'while [ "$1" != -- ]; do mount -t tmpfs empty "$1"; shift; done; shift; exec "$@"' sh "$@" --)
    else
        say "no mount namespaces here, so Galaxy's folders are unused by Pulsar, but not hidden from it"
    fi
    start_server "http://$pulsar_address/healthz?private_token=$key" "$folder/pulsar.log" "${hidden[@]}" \
        gunicorn --bind "$pulsar_address" --threads 4 --timeout 0 --limit-request-line 0 --no-control-socket \
        "pulsar.web.wsgi:init_webapp(app_conf_path='$folder/app.yml')"
}

in_galaxy() { python "$repo/scripts/galaxy_$1.py" "$galaxy_url" "$key"; }

planemo_test() { # REPORT_NAME PATH...
    local report=$run/$1 chosen=()
    shift
    for path in "$@"; do
        if [[ -z ${ONLY:-} || " $ONLY " == *" $(basename "$path" | cut -d. -f1) "* ]]; then chosen+=("$path"); fi
    done
    [ ${#chosen[@]} -gt 0 ] || return 0
    timeout --foreground 30m planemo test --engine external_galaxy --galaxy_url "$galaxy_url" \
        --galaxy_admin_key "$key" --no_shed_install --test_output "$report.html" --test_output_json "$report.json" \
        --test_output_text "$report.txt" "${chosen[@]}" || { cat "$report.txt"; fail "see $report.html"; }
    say "$(basename "$report") passed"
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
    # The other skipped checks would ask outside hosts.
    planemo lint "${strict[@]}" --skip RequiredFilesExist,BioToolsValid "${wrappers[@]}"
    planemo shed_lint "${strict[@]}" --tools --ensure_metadata \
        --skip version_bumped,shed_remote_repository_url,BioToolsValid "$repo"
    planemo workflow_lint "${strict[@]}" "$repo"/workflows/*.gxwf.yml
    say "lint passed"
}

step_test() {
    start_galaxy checkout local "${wrappers[@]}"
    planemo_test tools "${wrappers[@]}"
    planemo_test workflows "$repo"/workflows/*.gxwf.yml
    in_galaxy failure
    stop_servers
}

step_shed() {
    local name owner category shed_key
    name=$(shed_setting name)
    owner=$(shed_setting owner)
    start_shed
    shed_post users "{\"username\":\"$owner\",\"email\":\"owner@example.org\",\"password\":\"$key\"}"
    shed_setting categories | while read -r category; do
        shed_post categories "{\"name\":\"$category\",\"description\":\"$category\"}"
    done
    shed_key=$(curl -sf -u "owner@example.org:$key" "$shed_url/api/authenticate/baseauth" |
        python -c 'import json, sys; print(json.load(sys.stdin)["api_key"])')
    planemo shed_create --shed_target "$shed_url" --shed_key "$shed_key" "$repo"

    start_galaxy installed local  # it knows nothing of the checkout
    shed-tools install -g "$galaxy_url" -a "$key" --toolshed "$shed_url" --name "$name" --owner "$owner" \
        --section-label SeqOdds
    for _ in $(seq 120); do
        curl -s "$galaxy_url/api/tools?in_panel=false" | grep "repos/$owner/$name/" >/dev/null && break
        sleep 1
    done
    say "installed from the shed"
    # Tool tests resolve short ids to the installed tools, and use their tests and data. Workflows need full ids.
    planemo_test shed_tools "${wrappers[@]}"
    python "$repo/scripts/shed_workflows.py" "$run/published" --shed "$shed_address"
    planemo_test shed_workflows "$run"/published/*.gxwf.yml
    stop_servers
}

step_pulsar() {
    # Galaxy sends no file that lies behind a link, so it gets the tree as the Tool Shed ships it.
    local tools=$run/sender/tools
    mkdir -p "$run/sender"
    cp -rL "$repo/tools" "$tools"
    start_pulsar "$run/sender" "$repo/lib"
    start_galaxy sender pulsar "${wrappers[@]/#"$repo/tools"/$tools}"
    in_galaxy remote_run
    say "pulsar passed"
    stop_servers
}

step_container() { # after a step that has built the tools' requirements
    [ -x "$home/apptainer/bin/singularity" ] || conda_create "$home/apptainer" apptainer
    python "$repo/scripts/galaxy_container.py" "$home/apptainer" "$run/container"
    say "container passed"
}

step_serve() {
    start_galaxy served local "${wrappers[@]}"
    say "loading the examples and the tools' requirements"
    in_galaxy examples
    say "Galaxy is up: open $galaxy_url; Ctrl-C stops it"
    wait
}

[ $# -gt 0 ] || fail "name a step: install, lint, test, shed, pulsar, container or serve"
for step in "$@"; do declare -F "step_$step" >/dev/null || fail "unknown step: $step"; done
mapfile -t wrappers < <(grep -l '<tool ' "$repo"/tools/*.xml)

mkdir -p "$home"
install
export PATH=$home/gx/bin:$PATH
run=$(mktemp -d "$home/run.XXXX")
trap stop_servers EXIT
for step in "$@"; do "step_$step"; done
say "done; logs and reports are in $run"
