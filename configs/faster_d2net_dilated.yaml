# Faster D2-Net, trained through the dilated form that inference runs.
model:
  class_path: d2faster.training.d2net.D2NetTraining
  init_args:
    start: faster-d2net:vgg16
    form: test
    augment: true
data:
  class_path: d2faster.training.mixed_data.MixedData
  init_args:
    megadepth: data/megadepth
    overlap: [0.3, 1]
    screen_share: 0.5
    assets: data/assets
    workers: 8
trainer:
  default_root_dir: runs/faster_d2net_dilated
  max_epochs: 20
  benchmark: true
