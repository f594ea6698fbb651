"""The CPU time of one training pair from MegaDepth: python -m benchmarks.megadepth DIR"""

import argparse
import time
from pathlib import Path

import torch

from d2faster.training.mixed_data import IN_TURN, PHOTO_TURNS, MixedData

PAIRS = 4 * IN_TURN * PHOTO_TURNS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
data = MixedData(parser.parse_args().folder, screen_share=0, skip_missing=True)
data.setup("fit")
torch.set_num_threads(1)  # as in a worker
start = time.process_time()
known = [float(data.training_set[number]["warp"].isfinite().float().mean()) for number in range(PAIRS)]
print(
    f"{1000 * (time.process_time() - start) / PAIRS:.1f} ms a pair; {sum(known) / PAIRS:.0%} of pixels have a partner"
)
