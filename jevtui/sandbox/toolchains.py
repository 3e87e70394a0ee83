"""Where compilers, interpreters and installed packages live, outside the project."""

import glob
import os
from collections.abc import Iterator, Mapping

from jevtui.projects import is_within
from jevtui.sandbox.folders import resolved

PROGRAMS = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/snap",
    "/nix/store",
    "/gnu/store",
)
SYSTEM = (
    *PROGRAMS,
    "/sys/devices/system/cpu",
    *("/etc", "/nix/var/nix/profiles", "/run/current-system"),
)
# In the home directory. Folders that also hold a login, such as `.cargo`, are named in part.
_INSTALLED = """
    .pyenv .local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv/python
    .local/share/uv/tools .local/share/virtualenvs .virtualenvs .local/share/pypoetry
    .cache/pypoetry/virtualenvs .local/share/hatch .rye .pixi/bin .pixi/envs .conda/envs miniconda3
    anaconda3 miniforge3 micromamba
    .nvm .fnm .local/share/fnm .volta .nodenv .npm-global .local/share/pnpm .cache/node/corepack
    .yarn/bin .yarn/berry/cache .bun/bin .bun/install/global .deno/bin .cache/ms-playwright
    .rustup .cargo/bin go/bin go/pkg/mod sdk .goenv .sdkman/candidates .jdks .gradle/jdks
    .asdf .local/share/mise .local/state/mise/trusted-configs .proto .nix-profile
    .rbenv .rvm .gem/ruby .local/share/gem/ruby .ghcup .opam .nuget/packages
"""
# Their tools take locks or unpack archives there, even when they have nothing to fetch.
_PACKAGE_STORES = """
    .cargo/registry .cargo/git .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper
    .cache/uv .cache/deno .bun/install/cache
"""
# They choose a version or a source of packages, and may hold a token.
SETTINGS = (
    *(".tool-versions", ".python-version", ".config/mise/config.toml", ".config/go/env"),
    ".cargo/config.toml",
)
# Each project has its own of these, which lasts.
CACHES = (".cache", ".npm", ".gradle", ".kotlin")
# Variables that move a toolchain, and what is needed below the folder that they name.
_MOVED_BY = {
    **dict.fromkeys(("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"), ""),
    **dict.fromkeys(("NVM_DIR", "FNM_DIR", "VOLTA_HOME", "PNPM_HOME", "COREPACK_HOME"), ""),
    **dict.fromkeys(("RUSTUP_HOME", "GOROOT", "GOMODCACHE", "JAVA_HOME", "ANDROID_HOME"), ""),
    **dict.fromkeys(("ASDF_DATA_DIR", "MISE_DATA_DIR"), ""),
    "CARGO_HOME": "bin registry git",
    "GOPATH": "bin pkg/mod src",
}
# Any of these beside a `bin` folder shows that the folder above is a toolchain and nothing else.
_SIGNS_OF_A_PREFIX = ("pyvenv.cfg", "conda-meta", "pkg/tool", "lib/node_modules", "lib/rustlib")

_BESIDE_BIN = ("lib", "libexec", "include", "Cellar")
# Beside a version manager's `shims`.
_VERSION_FOLDERS = ("versions", "installs")


def installed(home: str, environment: Mapping[str, str]) -> Iterator[str]:
    """The usual places, and those that the person's environment names."""
    yield from (f"{home}/{name}" for name in _INSTALLED.split())
    for variable, parts in _MOVED_BY.items():
        for folder in _folders_in(environment.get(variable, "")):
            yield from [os.path.join(folder, part) for part in parts.split()] or [folder]


def package_stores(home: str) -> list[str]:
    return [f"{home}/{name}" for name in _PACKAGE_STORES.split()]


def on_path(home: str, search_path: str) -> Iterator[str]:
    """Each folder of programs, or the whole installation that it is part of."""
    for spelled in _folders_in(search_path):
        # Under WSL these are Windows programs, which would run outside.
        if is_within(spelled, "/mnt/c") or not os.path.isdir(spelled):
            continue
        yield spelled
        if is_within(spelled, "/usr"):
            continue
        prefix, name = os.path.split(resolved(spelled))
        if name == "shims" and any(os.path.isdir(f"{prefix}/{each}") for each in _VERSION_FOLDERS):
            yield prefix
        if name != "bin" or is_within(f"{home}/.local", prefix) or is_within(prefix, "/usr"):
            continue
        if any(os.path.exists(f"{prefix}/{sign}") for sign in _SIGNS_OF_A_PREFIX):
            yield prefix
            yield from python_behind(prefix)
        else:
            yield from (f"{prefix}/{part}" for part in _BESIDE_BIN)


def is_installation(folder: str) -> bool:
    """Whether it is a toolchain or its libraries, as opposed to a folder of loose programs."""
    return os.path.basename(folder) in _BESIDE_BIN or any(
        os.path.isdir(f"{folder}/{name}") for name in ("bin", "shims")
    )


def python_behind(environment: str) -> Iterator[str]:
    """What a virtual environment's interpreter needs. Its link counts only if it leads to one."""
    program = f"{environment}/bin/python"
    if os.path.islink(program):
        prefix = os.path.dirname(os.path.dirname(resolved(program)))
        if glob.glob(f"{glob.escape(prefix)}/lib/python3*/os.py"):
            yield from (f"{prefix}/{part}" for part in ("bin", "lib", "include"))


def _folders_in(value: str) -> list[str]:
    return [os.path.normpath(folder) for folder in value.split(":") if os.path.isabs(folder)]
