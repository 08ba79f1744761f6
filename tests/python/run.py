"""Runs a unittest file for CTest: run.py FILE [main|gpu] [unittest's arguments].

`gpu` runs the cases with "Gpu" in their class's name, and `main` the others. If any case skipped and none failed, the
exit status is 77, which CTest lists as skipped.
"""

import sys
import unittest
from pathlib import Path


class Loader(unittest.TestLoader):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def getTestCaseNames(self, case):  # noqa: N802
        return super().getTestCaseNames(case) if ("Gpu" in case.__name__) == self.gpu else []


file, part, *arguments = sys.argv[1:]
sys.path.insert(0, str(Path(file).parent))
result = unittest.main(
    Path(file).stem, argv=[file, *arguments], testLoader=Loader(part == "gpu"), verbosity=2, exit=False
).result
if not result.wasSuccessful():
    sys.exit(1)
sys.exit(77 if result.skipped or result.testsRun == 0 else 0)
