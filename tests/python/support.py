"""Runs a program as a user would. CTest names the command and the optional data in the environment."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

DATA = Path(os.environ.get("YOKE_TEST_DATA", "/nonexistent"))


def needs_data(name):
    """Decorates a test that reads DATA / name."""
    return unittest.skipUnless((DATA / name).exists(), f"no test data at {DATA / name}")


def has_gpu():
    if Path("/dev/kfd").exists():  # AMD's driver
        return True
    return shutil.which("nvidia-smi") and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0


def stop(process):
    """SIGTERM lets a launcher end its ranks, but one that hangs ignores it."""
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(timeout=10)
    process.kill()


class CommandTest(unittest.TestCase):
    """Each test runs in an empty folder of its own, `self.folder`, with an empty tuning cache."""

    program = os.environ.get("YOKE_COMMAND")

    def setUp(self):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="yoke-test-")))
        self.folder = scratch / "work"
        self.folder.mkdir()
        self.environment = {**os.environ, "YOKE_CACHE_DIR": str(scratch / "cache")}

    def start(self, *arguments, launcher=(), **options):
        """Starts the program, after `launcher` (such as mpirun). `options` are those of subprocess.Popen."""
        defaults = {"cwd": self.folder, "env": self.environment, "text": True, "errors": "replace"}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [str(word) for word in (*launcher, self.program, *arguments)]
        process = self.enterContext(subprocess.Popen(words, **(defaults | pipes | options)))
        self.addCleanup(stop, process)
        return process

    def outcome(self, *arguments, timeout=120, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def succeeds(self, *arguments, **options):
        result = self.outcome(*arguments, **options)
        self.assertEqual(result.returncode, 0, result)
        return result

    def json_of(self, *arguments, **options):
        """The one JSON object that is all of standard output. Pass --json among the arguments."""
        return json.loads(self.succeeds(*arguments, **options).stdout)

    def fails(self, *arguments, saying, status=2, **options):
        """Expects this exit status, a last line that holds `saying`, and no file made, changed or removed."""
        before = self.files()
        result = self.outcome(*arguments, **options)
        self.assertEqual(result.returncode, status, result)
        self.assertRegex(result.stderr, r"\A(yoke: .*\n)+\Z")
        self.assertIn(saying, result.stderr.splitlines()[-1])
        self.assertTrue(self.files() == before, f"files changed; now {sorted(self.files())}")
        return result

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
