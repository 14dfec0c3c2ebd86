"""`python -m sweeper.run`, which is `sweeper run`."""

import sys

from sweeper.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
