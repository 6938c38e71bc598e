"""The package works away from the checkout, and the Galaxy suite stays in step with it."""

import argparse
import configparser
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

from seqodds import __version__
from seqodds.calls.read_filter import ReadFilter
from seqodds.cli import commands

ROOT = Path(__file__).resolve().parents[1]
MACROS = ElementTree.parse(ROOT / "macros.xml")
WRAPPERS = sorted(path for path in (ROOT / "tools").glob("*.xml") if path.name != "macros.xml")
CONDA_NAMES = {"isal": "python-isal", "matplotlib": "matplotlib-base"}
LEFT_OUT = {"call": {"--independent"}, "fastq": {"--gzip"}}  # Galaxy always gets compressed reads


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def package_files(lib):
    files = (path for path in (lib / "seqodds").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(lib) for path in files}


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_runs_outside_the_checkout(tmp_path, route):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "lib/seqodds", source / "lib/seqodds", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    if route == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("seqodds-*-py3-none-any.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for action in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            run(*git, *action)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", *offline, "--no-compile", "--target", site, package)
    assert package_files(site) == package_files(source / "lib")
    shutil.rmtree(source)

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import seqodds; print(seqodds.__file__)", **away).startswith(str(site))
    run(site / "bin/seqodds", "simulate", "--clusters", "10", "-o", "tile.cif", **away)
    assert (tmp_path / "tile.cif").read_bytes().startswith(b"CIF")


def test_the_wrappers_have_the_package_version():
    assert MACROS.find("token[@name='@TOOL_VERSION@']").text == __version__


def test_the_wrappers_pin_every_requirement_within_its_range():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    wanted = ["python" + setup["options"]["python_requires"], *setup["options"]["install_requires"].strip().split("\n")]
    ranges = {CONDA_NAMES.get(each.name, each.name): each.specifier for each in map(Requirement, wanted)}
    pins = {pin.text: pin.get("version") for pin in MACROS.iter("requirement")}
    assert pins.keys() == ranges.keys()
    assert [name for name in pins if pins[name] not in ranges[name]] == []


def elements(root, macros):
    """Every element of a wrapper, with those of the macros that it expands."""
    for element in root.iter():
        yield element
        if element.tag == "expand":
            yield from elements(macros[element.get("macro")], macros)


def command_of(wrapper):
    template = ElementTree.parse(wrapper).findtext("command")
    for token in MACROS.iter("token"):
        template = template.replace(token.get("name"), token.text)
    return template


def options_of(command):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"seqodds.cli.commands.{command}").add_arguments(parser)
    if command == "fastq":
        parser.set_defaults(**asdict(ReadFilter()))
    return parser._option_string_actions


def test_every_command_has_a_wrapper():
    assert [path.stem for path in WRAPPERS] == sorted(found.name for found in pkgutil.iter_modules(commands.__path__))


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=lambda path: path.stem)
def test_a_wrapper_passes_every_option_of_its_command(wrapper):
    template = command_of(wrapper)
    # Checkboxes and loops give an option by its parameter's name.
    words = {word.replace("_", "-") for word in re.findall(r"[\w-]+", template)}
    options = options_of(wrapper.stem)
    passed = {option for flag, option in options.items() if {flag, flag.lstrip("-")} & words}
    assert {flag for flag, option in options.items() if option not in passed} == LEFT_OUT.get(wrapper.stem, set())


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=lambda path: path.stem)
def test_a_form_has_the_defaults_of_its_command(wrapper):
    tool = ElementTree.parse(wrapper)
    macros = {macro.get("name"): macro for tree in (MACROS, tool) for macro in tree.iter("xml")}
    options = options_of(wrapper.stem)
    for param in elements(tool.find("inputs"), macros):
        if param.get("argument") in (None, "@ARGUMENT@"):
            continue
        option = options[param.get("argument")]
        if option.default is None:
            continue
        if param.get("type") in ("integer", "float"):
            assert float(param.get("value")) == option.default, option.dest
        elif param.get("type") == "boolean":
            assert (param.get("checked") == "true") == option.default, option.dest
        elif param.get("type") == "select" and option.choices:
            assert {choice.get("value") for choice in param.iter("option")} == set(option.choices), option.dest
            assert param.find("option[@selected]").get("value") == option.default, option.dest


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=lambda path: path.stem)
def test_free_text_is_always_quoted(wrapper):
    tool = ElementTree.parse(wrapper)
    macros = {macro.get("name"): macro for tree in (MACROS, tool) for macro in tree.iter("xml")}
    fields = [each for each in elements(tool.find("inputs"), macros) if each.get("macro") == "text"]
    uses = [line for line in command_of(wrapper).splitlines() if not line.strip().startswith("#")]
    for name in {field.get("argument").lstrip("-").replace("-", "_") for field in fields}:
        assert not re.findall(rf".*(?<!\$quoted\()\$\{{?(?:\w+\.)*{name}\b(?!\().*", "\n".join(uses))


def test_the_workflows_name_the_version_of_the_wrappers(tmp_path):
    version = __version__ + "+galaxy" + MACROS.find("token[@name='@VERSION_SUFFIX@']").text
    run(sys.executable, ROOT / "scripts/shed_workflows.py", tmp_path)
    text = "".join(path.read_text() for path in tmp_path.glob("*.gxwf.yml"))
    assert set(re.findall(r'^release: "(.*)"', text, re.M)) == {__version__}
    ours = set(re.findall(r"tool_id: (.*seqodds.*)", text))
    shed = "toolshed.g2.bx.psu.edu/repos/seqodds/seqodds"
    assert ours == {
        f"{shed}/seqodds_{path.stem}/{version}" for path in WRAPPERS if path.stem not in ("simulate", "columns")
    }


def test_the_tool_shed_gets_the_whole_library():
    patterns = re.findall(r"^- (lib/.*)", (ROOT / ".shed.yml").read_text(), re.M)
    shipped = {path.relative_to(ROOT / "lib") for pattern in patterns for path in ROOT.glob(pattern)}
    assert package_files(ROOT / "lib") - shipped == {Path("seqodds/py.typed")}


def test_test_data_is_small():
    assert max(path.stat().st_size for path in (ROOT / "test-data").rglob("*")) < 1_000_000
