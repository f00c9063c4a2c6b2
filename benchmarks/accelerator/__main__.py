"""`python -m benchmarks.accelerator`: checks, times and tunes training on an accelerator."""

import sys

from benchmarks import run

if __name__ == "__main__":
    sys.exit(run.main(sys.argv[1:], run.ACCELERATOR))
