"""`python -m negjax`, which is `negjax`."""

import sys

from negjax.cli import main

if __name__ == "__main__":
    sys.exit(main())
