# Stage 6 of the shipped model: joins the networks, and learns the final decision on what the search really yields.
model:
  class_path: d2faster.training.calibration.CalibrationTraining
  init_args:
    extractor: runs/screen/model.safetensors
    verifier: runs/sameness/model.safetensors
data:
  class_path: d2faster.training.calibration.CandidateData
  init_args:
    assets: data/assets
    screens: 60
    sources: 150
    cases: data/apps/training
trainer:
  default_root_dir: runs/calibration
  accelerator: cpu
  devices: 1
  max_epochs: 60
  log_every_n_steps: 1
