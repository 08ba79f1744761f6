"""Runs clang-tidy on C++ and CUDA files, skipping each one that has already passed as it stands.

A pass is remembered under a hash of the tool's version, its configuration, the flags, and the text of every file that
it read. Paths in the hash are relative to the repository, so all clones share one cache.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parent.parent
CLANG = "clang++-22"
TIDY = "clang-tidy-22"
HEADERS = (".hpp", ".cuh")
STARTED = time.time()  # a file that is edited later may no longer have the digest that was taken

Outcome = Literal["passed", "unchanged", "failed", "unrelated"]


def include_folder(build: Path, toolkit: str) -> Path:
    found = re.search(rf"^YOKE_{toolkit}_INCLUDE_DIR:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    if not found:
        sys.exit(f"tidy: {build} does not name its {toolkit} toolkit; configure it again")
    return Path(found[1])


def sycl_flags(build: Path) -> list[str]:
    """What lets clang parse a SYCL file as its host pass does."""
    return [
        "-DSYCL_LANGUAGE_VERSION=202012",
        "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING",
        f"-isystem{include_folder(build, 'SYCL')}",
    ]


def cuda_flags(build: Path) -> list[str]:
    """What lets clang parse a file that nvcc compiles."""
    include = include_folder(build, "CUDA")
    toolkit = next(folder for folder in include.parents if (folder / "bin").is_dir())
    parse_only = ["-x", "cuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"]
    return [*parse_only, f"--cuda-path={toolkit}", f"-isystem{include / 'cccl'}"]


def clang_flags(command: str, build: Path) -> list[str]:
    """The flags of a g++, nvcc or DPC++ command that change how its file parses."""
    expanded = re.sub(r"--options-file (\S+)", lambda match: (build / match[1]).read_text(), command)
    joined = re.sub(r"(?<= -isystem)[ =]", "", expanded)
    kept = [word for word in shlex.split(joined) if re.match(r"-(I|isystem|D|U|march|mavx|mfma)", word)]
    kept = [word for word in kept if not word.startswith("-DNB_BACKEND_PYPI=")]  # a name that looks like a subtraction
    if " -fsycl " in command:
        kept += sycl_flags(build)
    return ["-std=c++20", *kept, *(cuda_flags(build) if " -x cu " in command else [])]


def files_of(compiled: Path) -> list[Path]:
    """The files that CMake has joined in a unity source, or else the source itself."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def read_builds(builds: list[Path]) -> dict[Path, list[str]]:
    """Each of the repository's sources with its flags, from the first build that compiles it."""
    sources: dict[Path, list[str]] = {}
    for build in builds:
        database = build / "compile_commands.json"
        for entry in json.loads(database.read_text()) if database.exists() else []:
            if " -x hip " in entry["command"]:  # the same files are read as CUDA
                continue
            for source in files_of(Path(entry["file"]).resolve()):
                if source not in sources and source.is_relative_to(ROOT) and not source.is_relative_to(build.resolve()):
                    sources[source] = clang_flags(entry["command"], Path(entry["directory"]))
    return sources


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> str:
    return subprocess.check_output([TIDY, "--version"], text=True).split("Host CPU")[0]


def prerequisites(rule: str) -> list[Path]:
    return [Path(word) for word in shlex.split(rule.replace("\\\n", " "))[1:]]


def includes_any(source: Path, flags: list[str], files: set[Path]) -> bool:
    rule = subprocess.run([CLANG, *flags, "-M", source], capture_output=True, text=True, check=False)
    return not files.isdisjoint(prerequisites(rule.stdout))


def hashed(words: list[str]) -> str:
    return hashlib.sha256("\n".join(words).replace(str(ROOT), "").encode()).hexdigest()


def fingerprint(files: list[Path]) -> str:
    return hashed([f"{file} {digest(file)}" for file in files if file.exists()])


def check(source: Path, flags: list[str], wanted: set[Path], cache: Path) -> Outcome:
    if source not in wanted and not includes_any(source, flags, wanted):
        return "unrelated"
    configurations = [folder / ".clang-tidy" for folder in source.parents]
    # A pass leaves the names of the files that it read, which spares a run of the preprocessor to find them.
    passes = cache / hashed([tidy_version(), str(source), *flags, fingerprint(configurations)])
    for earlier in passes.glob("*"):
        if earlier.name == fingerprint([ROOT / name for name in earlier.read_text().splitlines()]):
            return "unchanged"

    with tempfile.NamedTemporaryFile("r") as rule:
        command = [TIDY, "--quiet", str(source), "--", *flags, f"-Wp,-MD,{rule.name}"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return "failed"
        inputs = prerequisites(Path(rule.name).read_text())
    if all(file.stat().st_mtime < STARTED for file in inputs):
        passes.mkdir(exist_ok=True)
        (passes / fingerprint(inputs)).write_text("\n".join(map(str, inputs)).replace(f"{ROOT}/", ""))
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="a header stands for the sources that include it")
    parser.add_argument("--build", action="append", required=True, type=Path, help="a configured build folder")
    parser.add_argument("--cache", required=True, type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()

    sources = read_builds(arguments.build)
    if not sources:
        sys.exit("tidy: no build is configured; run `make configure`")
    wanted = {file.resolve() for file in arguments.files}
    headers = {file for file in wanted if file.suffix in HEADERS}
    for file in sorted(wanted - headers - sources.keys()):
        print(f"tidy: skipped {file.relative_to(ROOT)}, which no configured build compiles")

    arguments.cache.mkdir(parents=True, exist_ok=True)
    candidates = [source for source in sources if headers or source in wanted]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(lambda source: check(source, sources[source], wanted, arguments.cache), candidates))
    print("tidy:", ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in ("passed", "unchanged", "failed")))
    return 1 if "failed" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
