"""`python -m negjax.compare`, which is `negjax compare`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
