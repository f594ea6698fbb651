# Stage 5 of the shipped model: the grey verifier grows into the colour one, on crops that the look-up itself makes.
model:
  class_path: d2faster.training.sameness.module.SamenessTraining
  init_args:
    start: runs/verifier/model.safetensors
data:
  class_path: d2faster.training.sameness.data.SamenessData
  init_args:
    folder: runs/sameness/crops
    extractor: runs/screen/model.safetensors
    assets: data/assets
    sources: 4400
    cases: data/apps/training
    workers: 8
trainer:
  default_root_dir: runs/sameness
  max_epochs: 62
  precision: bf16-mixed
  gradient_clip_val: 5
