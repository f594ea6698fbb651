# The shipped Faster D2-Net: from VGG16, on drawn screens and on photographs under homographies.
model:
  class_path: d2faster.training.d2net.D2NetTraining
  init_args:
    start: faster-d2net-undilated:vgg16
    form: test
    loss: keypoint
    first_trained: conv2_1
    augment: true
    learning_rate: 4.0e-4
data:
  class_path: d2faster.training.mixed_data.MixedData
  init_args:
    photos: data/assets/photos
    screen_share: 0.35
    assets: data/assets
    crop_size: 112
    batch_size: 4
    pairs_per_epoch: 2000
    validation_pairs: 48
    workers: 8
trainer:
  default_root_dir: runs/faster_d2net_shipped
  max_epochs: 16
  precision: bf16-mixed
  gradient_clip_val: 5
