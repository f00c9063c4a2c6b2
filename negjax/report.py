"""`python -m negjax.report`, which is `negjax report`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["report", *sys.argv[1:]]))
