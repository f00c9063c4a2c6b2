"""`python -m negjax.project`, which is `negjax project`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main(["project", *sys.argv[1:]]))
