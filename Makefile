PYTHON ?= python3
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint weights

demo: .venv/installed
	$(BIN)/d2faster demo

test: .venv/installed-dev .peers/installed
	tests/install_programs.sh
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Trains the shipped model again from nothing. docs/model-card.md gives the cost.
weights: .venv/installed-dev data/assets/words.txt data/apps/training/cases.jsonl
	$(BIN)/python train.py fit --config configs/screen.yaml
	$(BIN)/python train.py fit --config configs/verifier.yaml
	$(BIN)/python train.py fit --config configs/calibration.yaml
	cp runs/calibration/model.safetensors d2faster/weights/screen.safetensors
	$(BIN)/d2faster export --model screen --format onnx --dense --out d2faster/weights/screen.onnx
	$(BIN)/d2faster export --model screen --format onnx --out d2faster/weights/screen.keypoints.onnx

data/assets/words.txt:
	data/get_assets.sh

data/apps/%/cases.jsonl: | .venv/installed-dev
	benchmarks/apps/install_programs.sh
	$(BIN)/python -m benchmarks.apps $* $(@D)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Airtest pins NumPy 1 and OpenCV 4.6, so it lives apart. This is the install command that the docs give.
.peers/installed: pyproject.toml
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet --editable . airtest "opencv-python-headless==4.6.0.66" pyscreeze
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
