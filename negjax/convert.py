"""`python -m negjax.convert`, which is `negjax convert`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["convert", *sys.argv[1:]]))
