"""`python -m negjax.sample`, which is `negjax sample`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["sample", *sys.argv[1:]]))
