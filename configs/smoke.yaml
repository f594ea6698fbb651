# A few steps of the screen network on built-in assets, to see that training runs. No downloads.
model:
  class_path: d2faster.training.modules.ExtractorTraining
data:
  class_path: d2faster.training.data.ScreenData
  init_args:
    batch_size: 16
    batches_per_epoch: 40
    validation_batches: 4
trainer:
  default_root_dir: runs/smoke
  max_epochs: 2
  log_every_n_steps: 10
