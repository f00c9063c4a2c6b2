"""`python -m negjax.predict`, which is `negjax predict`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
