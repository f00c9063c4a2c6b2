"""`python -m negjax.sweep`, which is `negjax sweep`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["sweep", *sys.argv[1:]]))
