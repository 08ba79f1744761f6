"""Runs tests on several choices of devices, and tells CTest when all of them were skipped."""

import functools
import signal

import pytest

import yoke

SKIPPED = 77
CHOICES = ["cpu", "cpu/3", *(pytest.param(choice, marks=pytest.mark.gpu) for choice in ("cuda", "cuda:0/3"))]


@functools.cache
def why_no_gpu():
    try:
        yoke.devices("cuda")
    except yoke.Unavailable as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(why_no_gpu())


def pytest_sessionfinish(session, exitstatus):
    passed = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("passed")
    if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and not passed:
        session.exitstatus = SKIPPED


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with Ctrl-C ignored


team_of = functools.cache(yoke.set_devices)


@pytest.fixture(autouse=True)
def _start_on_the_cpu():
    yoke.set_devices(team_of("cpu"))


@pytest.fixture(params=CHOICES)
def team(request):
    """Runs the test on the CPU and on GPUs, whole and split."""
    return yoke.set_devices(team_of(request.param))


@pytest.fixture(params=CHOICES[::2])
def one_device(request):
    """Runs the test on the CPU and on GPUs, for what no split can change."""
    return yoke.set_devices(team_of(request.param))


def pytest_unconfigure():
    team_of.cache_clear()
