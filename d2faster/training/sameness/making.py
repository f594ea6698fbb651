"""Makes the shards of crops, in other processes while the verifier learns from those that are ready."""

from functools import cache
from multiprocessing import get_context
from multiprocessing.pool import AsyncResult, Pool
from pathlib import Path
from random import Random
from typing import NamedTuple

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from d2faster.evaluation.locating import ListedCase
from d2faster.models.runtimes import LoadedModel, load_model
from d2faster.synthetic.assets import load_assets
from d2faster.threads import single_threaded_blas, use_one_thread
from d2faster.training.sameness.examples import Examiner, all_examples
from d2faster.training.sameness.shards import write_shard


class Order(NamedTuple):
    """What one shard is made of."""

    path: Path
    sources: int  # pages to draw
    cases: list[ListedCase]


class Tools(NamedTuple):
    extractor: str
    proposer: str | None
    color_proposer: str | None
    assets: Path | None


class Workshop:
    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self._pool: Pool | None = None
        self._results: dict[Path, AsyncResult[None]] = {}

    def start(self, orders: list[Order], workers: int, awaited: int) -> None:
        """Returns once the first `awaited` shards exist. Without workers, it makes them all first."""
        missing = [order for order in orders if not order.path.exists()]
        if not workers or not missing:
            for order in tqdm(missing, "Making crops", disable=None):
                with single_threaded_blas():
                    _make(self.tools, order)
            return
        self._pool = get_context("spawn").Pool(workers, use_one_thread)
        self._results = {order.path: self._pool.apply_async(_make_alone, (self.tools, order)) for order in missing}
        for order in orders[:awaited]:
            if result := self._results.get(order.path):
                result.get()

    def check(self) -> None:
        """Raises what a worker has raised."""
        for result in self._results.values():
            if result.ready():
                result.get()

    def stop(self) -> None:
        if self._pool:
            self._pool.terminate()


@cache
def _examiner(tools: Tools) -> Examiner:
    own = load_model(tools.extractor)
    proposer = load_model(tools.proposer).extractor if tools.proposer else own.proposer
    color_proposer = load_model(tools.color_proposer).extractor if tools.color_proposer else own.color_proposer
    return Examiner(LoadedModel(own.extractor, None, None, proposer, color_proposer), load_assets(tools.assets))


def _make(tools: Tools, order: Order) -> None:
    seed = order.path.stem
    examples = all_examples(_examiner(tools), seed, order.sources, (case.load() for case in order.cases))
    write_shard(order.path, examples, Random(seed))


def _make_alone(tools: Tools, order: Order) -> None:
    _examiner(tools)  # it may load PyTorch, whose threads can only then be limited
    with threadpool_limits(1):
        _make(tools, order)
