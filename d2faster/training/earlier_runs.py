"""Sets a run's results aside before a new run in the same folder would replace them."""

import shutil
from itertools import count
from pathlib import Path

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.cli import SaveConfigCallback
from pytorch_lightning.utilities import rank_zero_info

from d2faster.training.modules import MODEL_FILE

CHECKPOINTS, EARLIER = "checkpoints", "earlier"


class KeepEarlierRun(SaveConfigCallback):
    """Acts before the config is saved, and after every process has read the model that it starts from."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        config = Path(trainer.log_dir or "", self.config_filename)  # every process must ask: it is a broadcast
        if stage != "fit":
            self.config_filename = f"{stage}_{self.config_filename}"
        elif trainer.is_global_zero and not _continues(trainer, self.config.ckpt_path):
            _set_aside(Path(trainer.default_root_dir), config, self.config.ckpt_path)
        super().setup(trainer, pl_module, stage)


def _continues(trainer: Trainer, resumed: str | None) -> bool:
    """Whether this is the folder's own run, going on from where it stopped."""
    folder = getattr(trainer.checkpoint_callback, "dirpath", None)
    latest = list(Path(folder).glob("last*.ckpt")) if folder else []
    return bool(latest) if resumed == "last" else any(_is_resumed(path, resumed) for path in latest)


def _is_resumed(checkpoint: Path, resumed: str | None) -> bool:
    return resumed is not None and checkpoint.resolve() == Path(resumed).resolve()


def _set_aside(root: Path, config: Path, resumed: str | None) -> None:
    checkpoints = sorted((root / CHECKPOINTS).glob("*.ckpt"))
    files = [path for path in (root / MODEL_FILE, config) if path.is_file()]
    if not files and not checkpoints:
        return
    place = next(folder for number in count(1) if not (folder := root / EARLIER / str(number)).exists())
    (place / CHECKPOINTS).mkdir(parents=True)
    for path in files:  # copied, since the new run may start from this model, and so read it again on resuming
        shutil.copy2(path, place)
    for path in checkpoints:  # moved, or `--ckpt_path=last` would go back to the earlier run
        (shutil.copy2 if _is_resumed(path, resumed) else shutil.move)(path, place / CHECKPOINTS)
    rank_zero_info(f"The earlier run's model and checkpoints are kept in {place}")
