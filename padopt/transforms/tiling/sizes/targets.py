"""The few facts about a processor that the choice of tile sizes needs."""

import platform
from pathlib import Path
from typing import NamedTuple


class Target(NamedTuple):
    name: str
    vector_bytes: int
    registers: int
    """The number of vector registers."""
    l1_bytes: int
    """The data cache of one core."""
    l2_bytes: int
    has_fast_l3: bool = False
    """Whether L3 alone can feed a register tile, as on AMD but not on Intel's servers."""


# A block that overflows a cache costs more than one that underfills it, so these caches are small
# for processors of their kind.
TARGETS = {
    "avx2": Target("avx2", 32, 16, 32 << 10, 256 << 10, has_fast_l3=True),
    "avx512": Target("avx512", 64, 32, 32 << 10, 1 << 20),
    "neon": Target("neon", 16, 32, 32 << 10, 512 << 10),
}
_SSE = Target("sse", 16, 16, 32 << 10, 256 << 10)


def native_target(root: Path = Path("/")) -> Target | None:
    """This machine, as Linux describes it under `root`; None if its vector unit is unknown."""
    if platform.machine().lower() in ("aarch64", "arm64"):
        target = TARGETS["neon"]
    else:
        flags = _read(root / "proc/cpuinfo").split()
        units = {"avx512f": TARGETS["avx512"], "avx": TARGETS["avx2"], "sse2": _SSE}
        if not (found := [unit for flag, unit in units.items() if flag in flags]):
            return None
        target = found[0]._replace(has_fast_l3="AuthenticAMD" in flags)
    caches = {
        _read(cache / "level"): int(kibibytes) << 10
        for cache in root.glob("sys/devices/system/cpu/cpu0/cache/index*")
        if _read(cache / "type") != "Instruction"
        and (kibibytes := _read(cache / "size").removesuffix("K")).isdigit()
    }
    return target._replace(
        l1_bytes=caches.get("1") or target.l1_bytes, l2_bytes=caches.get("2") or target.l2_bytes
    )


def _read(path: Path) -> str:
    return path.read_text().strip() if path.is_file() else ""
