"""`python -m negjax.train`, which is `negjax train`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
