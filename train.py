"""Train a model: python train.py fit --config configs/smoke.yaml"""

import sys

from d2faster.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
