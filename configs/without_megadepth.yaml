# Add this after a Faster D2-Net config for a short run on a CPU: drawn scenes stand in for MegaDepth.
data:
  init_args:
    megadepth: runs/scenes
    generated_scenes: 40
    crop_size: 160
    batch_size: 4
    pairs_per_epoch: 1000
    validation_pairs: 96
    workers: 0
trainer:
  max_epochs: 3
  precision: bf16-mixed
