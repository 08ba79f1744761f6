"""Times steps that are written as plain NumPy, with default settings.

    python bench/python/steps.py [--devices CHOICE] [rates] [peers] [first-call] [latency]

`peers` times fdtd-2d in whichever of torch, JAX, Numba and Devito are installed.
"""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import peers
from programs import PROGRAMS, Program, fdtd, runge_kutta

import yoke

REPEATS = 5


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    """By the wall clock."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def is_on_gpu() -> bool:
    """Whether the current devices are GPUs."""
    return str(yoke.current_team().local_devices[0].label).startswith("cuda")


def random_arrays(program: Program) -> list[Any]:
    """Small enough that every program stays finite."""
    shape = program.gpu_shape if is_on_gpu() else program.cpu_shape
    cells = np.random.default_rng(1).random(shape, program.dtype) / 4  # type: ignore[call-overload]
    return [np.roll(cells, shift, 0) for shift in range(program.arrays)]


def runner_of(program: Program, arrays: list[Any]) -> tuple[peers.Run, int]:
    """Returns what runs so many steps, and the depth."""
    step = yoke.step(program.function)
    arguments = [*map(yoke.asarray, arrays), *([yoke.step_number] if program.function is fdtd else [])]
    return lambda steps: step.run(steps, *arguments), step.explain(*arguments).depth


def time_rates() -> None:
    """As `yoke bench fusion` does: runs of 192 steps, or 48 in 3D, once the step is compiled."""
    for name, program in PROGRAMS.items():
        arrays = random_arrays(program)
        run, depth = runner_of(program, arrays)
        steps = 48 if arrays[0].ndim == 3 else 192
        seconds = statistics.median(seconds_of(run, steps) for _ in range(REPEATS))
        print(f"{name} {arrays[0].shape}, depth {depth}: {steps * arrays[0].size / seconds / 1e9:.4g} GCell/s")


def time_peers() -> None:
    """The libraries take turns, so that all meet the same noise."""
    arrays = random_arrays(PROGRAMS["fdtd"])
    runs = {"yoke": runner_of(PROGRAMS["fdtd"], arrays)[0]}
    for name, make in (peers.ON_GPUS if is_on_gpu() else peers.ON_CPUS).items():
        if importlib.util.find_spec(name) is None:
            print(f"{name} is not installed")
        else:
            runs[name] = make(arrays)
    steps = 192 if is_on_gpu() else 60
    rounds = [{name: seconds_of(run, steps) for name, run in runs.items()} for _ in range(1 + REPEATS)][1:]
    for name in runs:
        rate = steps * arrays[0].size / statistics.median(each[name] for each in rounds) / 1e9
        ratio = statistics.median(each[name] / each["yoke"] for each in rounds)
        print(f"fdtd {arrays[0].shape} in {name}: {rate:.4g} GCell/s, {ratio:.2f} times yoke's time")


def first_call() -> None:
    """With the devices started and the array on them."""
    u = yoke.asarray(np.random.default_rng(1).random((1024, 1024)))
    step = yoke.step(runge_kutta)
    called = seconds_of(step, u, 0.1)
    print(f"{called:.3f} s, and {seconds_of(step.explain, u, 0.1):.3f} s more for all that a long run needs")


def time_first_calls(devices: str) -> None:
    """In two new processes, which share a cache that starts empty."""
    with tempfile.TemporaryDirectory() as cache:
        for which in ("first", "a later"):
            print(f"first call of five stages in {which} process: ", end="", flush=True)
            command = [sys.executable, __file__, "--devices", devices, "--in-new-process"]
            subprocess.run(command, env=os.environ | {"YOKE_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}, check=True)


def time_latency() -> None:
    """Each call waits for the devices."""
    for name, numbers in (("jacobi", []), ("fdtd", [0.5])):
        step = yoke.step(PROGRAMS[name].function)
        arrays = [yoke.asarray(np.random.default_rng(seed).random((64, 64))) for seed in range(PROGRAMS[name].arrays)]
        times = [seconds_of(step, *arrays, *(t * number for number in numbers)) for t in range(2000)]
        print(f"one call of {name} on (64, 64): {1e6 * statistics.median(times):.1f} µs")


def main() -> None:
    """Runs the parts that are named, or all."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--devices", default="auto")
    parser.add_argument("--in-new-process", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {
        "rates": time_rates,
        "peers": time_peers,
        "first-call": lambda: time_first_calls(options.devices),
        "latency": time_latency,
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part named {unknown.pop()}")
    team = yoke.set_devices(options.devices)
    if options.in_new_process:
        return first_call()
    print(team)
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
