"""Starts the `yoke` command, a compiled program that an installed package holds."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Replaces this process, so that signals and the exit status are the command's own."""
    os.execv(Path(__file__).parent / "bin" / "yoke", ["yoke", *sys.argv[1:]])


if __name__ == "__main__":
    main()
