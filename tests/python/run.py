"""Runs a unittest file for CTest: run.py FILE [main|gpu] [unittest's arguments].

`gpu` runs the cases with "Gpu" in their class's name, and `main` the others. If none of them could run, the exit
status is 77, which CTest lists as skipped. If only some could not, they are added to the file that YOKE_SKIPPED_CASES
names, which CTest prints at its end.
"""

import os
import signal
import sys
import unittest
from pathlib import Path


class Loader(unittest.TestLoader):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def getTestCaseNames(self, case):  # noqa: N802
        return super().getTestCaseNames(case) if ("Gpu" in case.__name__) == self.gpu else []


class Result(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test):  # noqa: N802
        self.passed += 1
        super().addSuccess(test)


class Runner(unittest.TextTestRunner):
    resultclass = Result


# A background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

file, part, *arguments = sys.argv[1:]
sys.path.insert(0, str(Path(file).parent))
result = unittest.main(
    Path(file).stem,
    argv=[file, *arguments],
    testLoader=Loader(part == "gpu"),
    testRunner=Runner,
    verbosity=2,
    exit=False,
).result
if not result.wasSuccessful():
    sys.exit(1)
if result.passed == 0:
    sys.exit(77)
with Path(os.environ.get("YOKE_SKIPPED_CASES", os.devnull)).open("a") as listing:
    listing.writelines(f"Skipped {case.id()}: {reason}\n" for case, reason in result.skipped)
