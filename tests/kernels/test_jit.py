"""Kernels compile once for each version of their source, and are never kept where others could change them."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.cpu import CPUTargetOptions

from seqodds.kernels import cache_location, jit, numba_cache

INNER = "from seqodds.kernels.jit import kernel\n@kernel(inner=True)\ndef number():\n    return {}\n"
OUTER = "from seqodds.kernels.jit import kernel\n{}\n@kernel\ndef entry():\n    return number()\n"
PROBE = "from seqodds.outer import entry; print(entry(), 'loaded' if entry.stats.cache_hits else 'compiled')"


def copy_library(folder, number, importing="from seqodds.parts.inner import number", exporting=""):
    package = folder / "seqodds"
    shutil.copytree(Path(jit.__file__).parent, package / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "parts").mkdir()
    texts = {"__init__": "", "parts/__init__": exporting, "parts/inner": INNER.format(number)}
    for name, text in (texts | {"outer": OUTER.format(importing)}).items():
        (package / f"{name}.py").write_text(text)
    return package


def run_a_new_copy(folder, cache, number, before="pass"):
    """As a remote job does: the library is at a new path, with new dates."""
    copy_library(folder, number)
    variables = os.environ | {"PYTHONPATH": str(folder), "SEQODDS_CACHE_DIR": str(cache)}
    return subprocess.check_output([sys.executable, "-c", f"{before}; {PROBE}"], env=variables, text=True).strip()


def test_a_kernel_is_found_again_by_its_source_and_that_of_its_imports(tmp_path):
    cache = tmp_path / "cache"
    assert run_a_new_copy(tmp_path / "first", cache, 1) == "1 compiled"
    assert run_a_new_copy(tmp_path / "second", cache, 1) == "1 loaded"
    assert run_a_new_copy(tmp_path / "changed", cache, 2) == "2 compiled"
    assert list(cache.rglob("outer.entry*"))


@pytest.mark.parametrize(
    ("importing", "exporting"),
    [
        ("from seqodds.parts import number", "from seqodds.parts.inner import number"),
        ("from seqodds.parts import number", "from .inner import (\n    number,\n)"),
        ("from .parts import inner", ""),
        ("import seqodds.parts.inner as inner", ""),
    ],
)
def test_a_change_is_seen_through_every_kind_of_import(tmp_path, importing, exporting):
    def fingerprint(name, number):
        package = copy_library(tmp_path / name, number, importing, exporting)
        return runpy.run_path(package / "kernels/cache_location.py")["fingerprint"]("seqodds.outer")

    assert fingerprint("first", 1) == fingerprint("same", 1) != fingerprint("changed", 2)


def double(number):
    return 2 * number


@pytest.fixture
def compile_anew(monkeypatch, tmp_path):
    """Stands for a new process: gives whether the kernel came from the disk."""
    monkeypatch.setattr(numba_cache, "cache_root", lambda: tmp_path)
    monkeypatch.setattr(double, "__module__", "seqodds.made_up")

    def was_loaded():
        compiled = jit.kernel(double)
        assert compiled(4) == 8
        return bool(compiled.stats.cache_hits)

    return was_loaded


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_file_is_compiled_again_and_replaced(tmp_path, compile_anew, pattern, kept):
    assert not compile_anew()
    (path,) = tmp_path.rglob(pattern)
    os.truncate(path, int(path.stat().st_size * kept))
    assert [compile_anew(), compile_anew()] == [False, True]


@pytest.mark.parametrize(
    "removed",
    [
        "caching.CompileResultCacheImpl",
        "caching.Cache._load_overload, caching.Cache._save_overload",
    ],
)
def test_a_kernel_runs_where_numba_lacks_the_internals_of_its_cache(tmp_path, removed):
    before = f"from numba.core import caching; del {removed}"
    assert run_a_new_copy(tmp_path / "copy", tmp_path / "cache", 1, before) == "1 compiled"
    assert not list(tmp_path.rglob("*.nbc"))


def test_an_inner_kernel_runs_where_numba_always_counts_references(monkeypatch):
    assert jit.kernel(inner=True)(double).targetoptions["_nrt"] is False
    (owner,) = (kind for kind in CPUTargetOptions.__mro__ if "_nrt" in vars(kind))
    monkeypatch.delattr(owner, "_nrt")
    inner = jit.kernel(inner=True)(double)
    assert jit.kernel(lambda number: inner(number))(4) == 8


@pytest.fixture
def root_among(monkeypatch):
    def choose(*candidates):
        monkeypatch.setattr(cache_location, "_cache_candidates", lambda: candidates)
        return cache_location.cache_root.__wrapped__()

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


def test_a_kernel_runs_with_nowhere_to_keep_it(monkeypatch, root_among, compile_anew):
    assert root_among(Path(os.devnull, "unwritable")) is None
    monkeypatch.setattr(numba_cache, "cache_root", lambda: None)
    assert [compile_anew(), compile_anew()] == [False, False]
