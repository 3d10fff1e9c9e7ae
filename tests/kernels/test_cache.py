import errno
import shutil

import pytest
from numba.core import caching, config

from phytostream.kernels.jit import kernel


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Run a kernel as a new process would, and say whether it had to be compiled."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")

    def run():
        def double(value):
            return 2 * value

        compiled = kernel(double)
        assert compiled(21) == 42
        return bool(compiled.stats.cache_misses)

    return run


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "a block of zeros": lambda content: content[:150] + bytes(100) + content[250:],
}


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_costs_one_compilation(start, tmp_path, files, damage):
    start()
    (path,) = tmp_path.rglob(files)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [start(), start()] == [True, False]


def test_kernels_run_with_no_folder_for_a_cache(start, tmp_path):
    start()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("a file, which even root cannot make a folder in")
    assert start()


def test_kernels_run_on_a_full_disk(start, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail)
    assert [start(), start()] == [True, True]
