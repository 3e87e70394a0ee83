"""Builds and tests real packages, bare and contained, and compares the results and the times.

It needs the package registries, Debian's `apt-get`, and the toolchains on PATH: python3, uv, npm,
pnpm, cargo and go. A package whose toolchain is missing is skipped. FOLDER keeps the downloads.
"""

import argparse
import asyncio
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from jevtui.locations import Locations
from tests.support.containing_host import ContainingHost
from tests.support.user import User

SDIST = "python3 -m pip download -q --no-deps --no-binary {0} {0}=={1} && tar xf *.tar.gz --strip 1"
VITE = """
    npm pack -s create-vite@8 && tar xf *.tgz --strip 2 package/template-react-ts
    mv _gitignore .gitignore
    echo 'import {test, expect} from "vitest"; import {renderToString} from "react-dom/server"
    import App from "./App"; test("renders", () => expect(renderToString(<App/>)).toContain("Vite"))
    ' > src/App.test.tsx
"""
DEBS = "apt-get download -qq {} && for deb in *.deb; do dpkg -x $deb debs; done"
CRATES = "semver serde serde-derive syn quote proc-macro2 unicode-ident"


class Package(NamedTuple):
    tool: str
    # Run once, bare.
    setup: str
    command: str
    # The lines that must be the same both ways.
    result: str
    # What only a build from scratch prints.
    rebuilding: str = "$^"


PACKAGES = {
    "click-venv": Package(
        "python3",
        SDIST.format("click", "8.2.1")
        + " && python3 -m venv .venv && .venv/bin/pip install -q -e . 'pytest<9'",
        # The pager's tests race with a child process, and fail at random bare too.
        ".venv/bin/pytest -q -k 'not echo_via_pager'",
        r"(?:\d+ \w+, )*\d+ \w+(?= in )",
    ),
    "more-itertools-venv": Package(
        "python3",
        SDIST.format("more-itertools", "10.7.0") + " && python3 -m venv .venv",
        ".venv/bin/python -m unittest tests.test_more",
        r"Ran \d+ tests|^OK.*|^FAILED.*",
    ),
    "markupsafe-uv": Package(
        "uv",
        SDIST.format("markupsafe", "3.0.2") + " && uv add -q --dev 'pytest<9'",
        "uv run pytest -q",
        r"(?:\d+ \w+, )*\d+ \w+(?= in )",
        "Building markupsafe",
    ),
    "minimist-npm": Package(
        "npm",
        """npm pack -s minimist@1.2.8 && tar xf *.tgz --strip 1
        npm pkg delete devDependencies && npm install -s -D tape@5 nyc@15""",
        "npm run tests-only",
        r"^# (?:tests|pass|fail) .*",
    ),
    "vite-npm": Package(
        "npm",
        VITE + "npm install -s -D vitest",
        "npm run build && npx vitest run",
        r"dist/\S+|Tests .*",
    ),
    "vite-pnpm": Package(
        "pnpm",
        VITE + "pnpm add -s -D --allow-build=esbuild vitest < /dev/null",
        "pnpm build && pnpm exec vitest run",
        r"dist/\S+|Tests .*",
    ),
    "semver-rust": Package(
        "cargo",
        DEBS.format(" ".join(f"librust-{name}-dev" for name in CRATES.split()))
        + """
        mv debs/usr/share/cargo/registry vendor && cp -r vendor/semver-*/. . && mkdir .cargo
        printf '[source.crates-io]\\nreplace-with="deb"\\n[source.deb]\\ndirectory="vendor"' \\
          > .cargo/config.toml
        echo /target > .gitignore""",
        "cargo test --features serde",
        r"test result: .*filtered out",
        "Compiling",
    ),
    "go-cmp": Package(
        "go",
        DEBS.format("golang-github-google-go-cmp-dev")
        + " && cp -r debs/usr/share/gocode/src/github.com/google/go-cmp/. . && rm -r debs",
        "go build -v ./... && go test -count=1 ./...",
        r"^(?:ok|FAIL|--- FAIL:)\s+\S+",
        r"(?m)^github.com/google/go-cmp/cmp$",
    ),
}


class Timed(NamedTuple):
    exit_code: int
    text: str
    seconds: float


def prepare(user: User, folder: Path, package: Package) -> None:
    if not (folder / ".git").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        script = f"{package.setup}\ngit init -q"
        subprocess.run(["bash", "-ec", script], cwd=folder, env=user.environment, check=True)


async def bare(user: User, folder: Path, command: str) -> tuple[int, str]:
    done = user.run("bash", "-c", f"exec 2>&1; {command}", cwd=folder, timeout=600)
    return done.returncode, done.stdout


async def compare(host: ContainingHost, name: str, root: Path, repeats: int) -> None:
    package, user = PACKAGES[name], host.user
    folders = {way: root / name / way for way in ("bare", "contained")}
    runs: dict[str, list[Timed]] = {way: [] for way in folders}
    for folder in folders.values():
        prepare(user, folder, package)
    for _ in range(1 + repeats):
        for way, folder in folders.items():
            started = time.perf_counter()
            if way == "bare":
                ran = await bare(user, folder, package.command)
            else:
                ran = await host.run(package.command, workspace=str(folder))
            runs[way].append(Timed(*ran, time.perf_counter() - started))
    results = {
        (run.exit_code, *re.findall(package.result, run.text, re.MULTILINE))
        for each in runs.values()
        for run in each
    }
    is_incremental = not re.search(package.rebuilding, runs["contained"][1].text)
    first = [each[0].seconds for each in runs.values()]
    best = [min(run.seconds for run in each[1:]) for each in runs.values()]
    print(
        f"{name:<20} {'same results' if len(results) == 1 else 'RESULTS DIFFER'}, "
        f"{'incremental' if is_incremental else 'REBUILT'}; first {first[0]:.2f} s bare, "
        f"{first[1]:.2f} s contained; then {best[0]:.2f} s, {best[1]:.2f} s "
        f"({best[1] / best[0] - 1:+.0%})"
    )
    for result in results:
        print(f"{'':21}exit {result[0]}: {'; '.join(result[1:3])}")
    if len(results) > 1 or "[jevtui]" in runs["contained"][0].text:
        print(runs["contained"][0].text[-3000:])


async def measure(user: User, names: list[str], root: Path, repeats: int) -> None:
    async with ContainingHost(user) as host:
        for name in names:
            if shutil.which(PACKAGES[name].tool):
                await compare(host, name, root, repeats)
            else:
                print(f"{name:<20} skipped: {PACKAGES[name].tool} is not installed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, User(Path(scratch)) as user:
        # The person's own home and toolchains, with an engine and a config apart from theirs.
        os.environ |= {"JEVTUI_CONFIG": f"{scratch}/config.toml", "NO_COLOR": "1"}
        os.environ |= {"JEVTUI_SOCKET": f"{scratch}/engine.sock"}
        user.environment = dict(os.environ)
        os.environ |= {"XDG_STATE_HOME": f"{scratch}/state", "XDG_DATA_HOME": f"{scratch}/data"}
        user.locations = Locations.from_environment()
        asyncio.run(measure(user, options.only, options.folder.resolve(), options.repeats))


if __name__ == "__main__":
    main()
