"""Train a model: python train.py fit --config configs/smoke.yaml"""

import sys

from d2faster.cli import reporting_errors
from d2faster.errors import needs_extra


def main() -> int:
    with needs_extra("torch", "Training"):
        from d2faster.training.command import train
    train()
    return 0


if __name__ == "__main__":
    sys.exit(reporting_errors(main))
