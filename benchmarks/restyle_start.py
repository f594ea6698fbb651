"""How soon the default start reaches the loss at which the paper's start from noise ends."""

import argparse
import time

import numpy as np

from d2faster import Restyler

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("content")
    parser.add_argument("style")
    parser.add_argument("--vgg", default="vgg16")
    parser.add_argument("--size", type=int, default=224)
    options, runs = parser.parse_args(), {}
    for start in ("noise", "content"):
        restyler, began = Restyler(options.vgg, size=options.size, start=start), time.process_time()
        runs[start] = losses = restyler.restyle(options.content, options.style).losses
        print(f"from {start}: {len(losses)} steps, {time.process_time() - began:.1f} s of CPU, loss {min(losses):.3f}")
    reached = np.flatnonzero(np.array(runs["content"]) <= min(runs["noise"]))
    print(f"the default reaches it at step {reached[0] + 1}" if len(reached) else "the default does not reach it")
