"""`python -m negjax.merge`, which is `negjax merge`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["merge", *sys.argv[1:]]))
