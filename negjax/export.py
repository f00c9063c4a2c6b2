"""`python -m negjax.export`, which is `negjax export`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
