# A few steps of Faster D2-Net from random weights, on a drawn scene plus screens, to see that training runs.
# No downloads. The result is of no use as a model.
model:
  class_path: d2faster.training.d2net.D2NetTraining
  init_args:
    start: faster-d2net:random
    augment: true
data:
  class_path: d2faster.training.mixed_data.MixedData
  init_args:
    megadepth: runs/smoke_vgg/scenes
    generated_scenes: 1
    crop_size: 128
    batch_size: 2
    pairs_per_epoch: 8
    validation_pairs: 4
trainer:
  default_root_dir: runs/smoke_vgg
  max_epochs: 2
  log_every_n_steps: 1
