# Stage 1 of the shipped model: descriptors and detection scores.
model:
  class_path: d2faster.training.modules.ExtractorTraining
data:
  class_path: d2faster.training.data.ScreenData
  init_args:
    task: matching
    assets: data/assets
    batch_size: 32
    batches_per_epoch: 1000
    workers: 8
trainer:
  default_root_dir: runs/screen
  max_epochs: 12
  precision: bf16-mixed
  gradient_clip_val: 2
