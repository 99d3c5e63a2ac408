"""The files that a confined worker may use: Python, the system's libraries, and its own folder."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeAlias

import student_kit

Access: TypeAlias = Literal["list", "read", "write"]

_SYSTEM = [
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys", "/nix/store", "/opt/cuda"),
    *(f"/etc/{name}" for name in ("ld.so.cache", "passwd", "group", "nsswitch.conf", "fonts")),
    *(f"/etc/{name}" for name in ("localtime", "os-release", "mime.types", "matplotlibrc")),
    # Not all of /proc: the grader's command line may hold the seed.
    *(f"/proc/{name}" for name in ("cpuinfo", "meminfo", "stat", "version", "sys")),
    *(f"/proc/{name}" for name in ("driver", "devices", "modules", "filesystems")),
]
_DEVICES = ("null", "zero", "random", "urandom", "nvidia*", "dxg")  # dxg is the GPU under WSL
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_OURS = ("course_lib", "autograder", "rlcourse_content")


def paths(scratch: Path, hidden: list[Path], own_shared_memory: bool) -> dict[Path, Access]:
    import_path = [Path(entry).resolve() for entry in sys.path if entry]
    secrets = {path.resolve() for path in hidden}
    for folder in import_path:
        is_checkout = os.path.isdir(folder / "solutions")  # noqa: PTH112 (never raises)
        secrets |= {folder} if is_checkout else {(folder / name).resolve() for name in _OURS}
    secrets = set(filter(os.path.exists, secrets))

    # These may lie inside a secret folder, as .venv does in a checkout.
    prefixes = {Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)}
    roots = {
        *(Path(path).resolve() for path in _SYSTEM),
        *(prefixes - secrets),
        *(prefix / name for prefix in prefixes for name in ("bin", "lib", "pyvenv.cfg")),
        *(folder for folder in import_path if folder.name in _PACKAGE_FOLDERS),
        Path(student_kit.__file__).resolve().parent,
    }
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    for folder in (*import_path, *(Path(entry).resolve() for entry in libraries if entry)):
        if not any(_holds(secret, folder) for secret in secrets):
            roots.add(folder)

    access: dict[Path, Access] = {}
    for root in roots:
        if root in import_path:
            access.setdefault(root, "list")  # an import lists the folder
        access |= dict.fromkeys(_without(root, secrets), "read")
    writable = [
        scratch,
        Path("/proc/self"),  # CUDA names its threads there
        *(device for pattern in _DEVICES for device in Path("/dev").glob(pattern)),
        *[Path("/dev/shm")] * own_shared_memory,
    ]
    return access | dict.fromkeys(writable, "write")


def _holds(folder: Path, path: Path) -> bool:
    """As `path.is_relative_to(folder)`, which is slow, and each new worker asks this often."""
    return path.parts[: len(folder.parts)] == folder.parts


def _without(folder: Path, secrets: set[Path]) -> Iterator[Path]:
    """Landlock has no rule to deny, so allow a folder that holds a secret piece by piece."""
    inside = {secret for secret in secrets if secret != folder and _holds(folder, secret)}
    if not inside:
        yield folder
        return
    for child in folder.iterdir():
        if child not in inside and not child.is_symlink():  # a link is judged by its target
            yield from _without(child, inside)
