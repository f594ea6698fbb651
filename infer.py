"""The same as `d2faster locate`: python infer.py TEMPLATE SCREEN..."""

import sys

from d2faster.cli import main

if __name__ == "__main__":
    sys.exit(main(["locate", *sys.argv[1:]]))
