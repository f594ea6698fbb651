# Stage 3 of the shipped model: a narrow extractor, which searches whole screens. It depends on no other stage.
model:
  class_path: d2faster.training.modules.ProposerTraining
data:
  class_path: d2faster.training.data.ScreenData
  init_args:
    task: proposing
    assets: data/assets
    batch_size: 32
    batches_per_epoch: 1000
    workers: 8
trainer:
  default_root_dir: runs/proposer
  max_epochs: 14
  gradient_clip_val: 2
