#!/usr/bin/env python3
"""The entry script. It keeps to old syntax, so that any Python 3 can hand over to one with matplotlib."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

PROBE = "import sys, matplotlib; sys.exit(sys.version_info < (3, 9))"


def hand_over() -> int:
    for folder in [*os.get_exec_path(), "/usr/bin"]:
        python = str(Path(folder, "python3"))
        quiet = subprocess.DEVNULL
        if os.access(python, os.X_OK) and subprocess.call([python, "-c", PROBE], stderr=quiet) == 0:
            os.execv(python, [python, *sys.argv])
    sys.stderr.write(
        "error: plots need Python 3.9 or later with matplotlib, and no python3 on PATH has it.\n"
        "       Install python3-matplotlib with apt or dnf, or matplotlib-base with conda.\n"
    )
    return 2


def main() -> int:
    if sys.hexversion < 0x03090000 or importlib.util.find_spec("matplotlib") is None:
        return hand_over()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from plot import cli

    return cli.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
