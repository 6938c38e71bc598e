"""Kernels compile once for each version of their source, and are never kept where others could change them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seqodds.kernels import jit

INNER = "from seqodds.kernels.jit import kernel\n@kernel(inner=True)\ndef number():\n    return {}\n"
OUTER = """from seqodds.kernels.jit import kernel
from seqodds.inner import number
@kernel
def entry():
    return number()
"""
PROBE = "from seqodds.outer import entry; print(entry(), 'loaded' if entry.stats.cache_hits else 'compiled')"


def run_a_new_copy(folder, cache, number):
    """As a remote job does: the library is at a new path, with new dates."""
    package = folder / "seqodds"
    (package / "kernels").mkdir(parents=True)
    shutil.copyfile(jit.__file__, package / "kernels/jit.py")
    for name, text in {"__init__": "", "inner": INNER.format(number), "outer": OUTER}.items():
        (package / f"{name}.py").write_text(text)
    variables = os.environ | {"PYTHONPATH": str(folder), "SEQODDS_CACHE_DIR": str(cache)}
    return subprocess.check_output([sys.executable, "-c", PROBE], env=variables, text=True).strip()


def test_a_kernel_is_found_again_by_its_source_and_that_of_its_imports(tmp_path):
    cache = tmp_path / "cache"
    assert run_a_new_copy(tmp_path / "first", cache, 1) == "1 compiled"
    assert run_a_new_copy(tmp_path / "second", cache, 1) == "1 loaded"
    assert run_a_new_copy(tmp_path / "changed", cache, 2) == "2 compiled"
    assert list(cache.rglob("outer.entry*"))


@pytest.fixture
def root_among(monkeypatch):
    def choose(*candidates):
        monkeypatch.setattr(jit, "_cache_candidates", lambda: candidates)
        return jit.cache_root.__wrapped__()

    return choose


@pytest.mark.parametrize("opened", [f"open/kernels-{os.getuid()}", "open"])
def test_a_folder_that_others_can_write_to_is_passed_over(tmp_path, root_among, opened):
    assert root_among(tmp_path / "open").parent == tmp_path / "open"
    (tmp_path / opened).chmod(0o777)
    assert root_among(tmp_path / "open", tmp_path / "own").parent == tmp_path / "own"


def test_users_can_share_a_sticky_folder(tmp_path, root_among):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o1777)
    assert root_among(tmp_path / "shared").stat().st_mode & 0o777 == 0o700


def test_a_kernel_runs_with_nowhere_to_keep_it(monkeypatch, root_among):
    assert root_among(Path(os.devnull, "unwritable")) is None
    monkeypatch.setattr(jit, "cache_root", lambda: None)

    def double(number):
        return 2 * number

    double.__module__ = "seqodds.made_up"
    compiled = jit.kernel(double)
    assert compiled(4) == 8
    assert compiled.stats.cache_path is None
