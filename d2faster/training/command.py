"""The LightningCLI behind `d2faster train`."""

import multiprocessing
import warnings
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningDataModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.cli import LightningCLI
from pytorch_lightning.utilities import rank_zero_info

from d2faster.errors import D2FasterError
from d2faster.training.earlier_runs import CHECKPOINTS, KeepEarlierRun
from d2faster.training.modules import Training

BFLOAT16_INSTRUCTIONS = "avx512_bf16", "amx_bf16", "bf16"


class TrainingCommand(LightningCLI):
    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:  # the parser buries what a constructor raises under a list of types
            if isinstance(error.__cause__, D2FasterError):
                raise error.__cause__ from None
            raise

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self._get(self.config, "trainer")
        kwargs["precision"] = _precision(settings.precision, settings.accelerator)
        trainer = super().instantiate_trainer(**kwargs)
        if not trainer.checkpoint_callback or settings.fast_dev_run:
            return trainer
        # Checkpoints keep their place from one start to the next, so `--ckpt_path last` finds them.
        assert isinstance(trainer.checkpoint_callback, ModelCheckpoint)
        if trainer.checkpoint_callback.dirpath is None:
            trainer.checkpoint_callback.dirpath = str(Path(trainer.default_root_dir, CHECKPOINTS))
            trainer.checkpoint_callback.save_last = True
        return trainer


def _precision(asked: str | int | None, accelerator: str) -> str | int | None:
    if accelerator != "cpu" and torch.cuda.is_available():
        return asked or ("bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed")
    capabilities = torch.cpu.get_capabilities()
    if asked == "bf16-mixed" and not any(capabilities.get(name) for name in BFLOAT16_INSTRUCTIONS):
        rank_zero_info("Training in full precision: this CPU has no bfloat16 instructions, and emulating them is slow")
        return "32-true"
    return asked


def train(arguments: list[str]) -> None:
    warnings.filterwarnings("ignore", ".*args parameter is intended to run from within Python.*")
    warnings.filterwarnings("ignore", ".*does not have many workers.*")  # on few cores, workers only compete
    if "forkserver" in multiprocessing.get_all_start_methods():  # or each worker would import PyTorch anew
        multiprocessing.set_forkserver_preload([__name__])
    TrainingCommand(
        Training,
        LightningDataModule,
        subclass_mode_model=True,
        subclass_mode_data=True,
        seed_everything_default=0,
        save_config_callback=KeepEarlierRun,
        save_config_kwargs={"overwrite": True},
        auto_configure_optimizers=False,
        args=arguments,
    )
