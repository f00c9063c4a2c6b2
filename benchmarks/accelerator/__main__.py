"""`python -m benchmarks.accelerator`: the figures that decide whether an accelerator is busy."""

import sys

from benchmarks import run

if __name__ == "__main__":
    sys.exit(run.main(sys.argv[1:], run.ACCELERATOR))
