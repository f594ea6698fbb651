# Stage 4 of the shipped model: an extractor that seeks pictures by their colours. It depends on no other stage.
model:
  class_path: d2faster.training.modules.ProposerTraining
  init_args:
    architecture: screen-color
    learning_rate: 0.01
data:
  class_path: d2faster.training.data.ScreenData
  init_args:
    task: proposing in color
    assets: data/assets
    batch_size: 32
    batches_per_epoch: 1000
    workers: 8
trainer:
  default_root_dir: runs/color_proposer
  max_epochs: 12
  gradient_clip_val: 2
