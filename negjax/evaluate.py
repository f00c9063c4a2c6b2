"""`python -m negjax.evaluate`, which is `negjax evaluate`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
