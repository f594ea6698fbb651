# Stage 2 of the shipped model: a grey verifier, which learns letters and icons.
# It does not depend on stage 1, so the two can run at once.
model:
  class_path: d2faster.training.modules.VerifierTraining
data:
  class_path: d2faster.training.data.ScreenData
  init_args:
    task: verifying
    assets: data/assets
    batch_size: 32
    batches_per_epoch: 1000
    validation_batches: 40
    workers: 8
trainer:
  default_root_dir: runs/verifier
  max_epochs: 25
  precision: bf16-mixed
  gradient_clip_val: 2
