# D2-Net as its authors fine-tune it: conv4_3 alone, on MegaDepth alone. data/README.md says how to get the data.
# To start from their Caffe weights, add --model.start=d2net:d2_ots.pth
model:
  class_path: d2faster.training.d2net.D2NetTraining
  init_args:
    start: d2net
    learning_rate: 1.0e-3
data:
  class_path: d2faster.training.mixed_data.MixedData
  init_args:
    megadepth: data/megadepth
    screen_share: 0
    workers: 8
trainer:
  default_root_dir: runs/d2net
  max_epochs: 10
  benchmark: true
