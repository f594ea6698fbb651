PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1
# uv compiles nothing, so with this set, every process would compile PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow programs lint weights faster-d2net

demo: .venv/installed
	$(BIN)/d2faster demo

test: .venv/installed-dev .peers/installed programs
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

programs:
	tests/install_programs.sh

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# These train the shipped models again from nothing. docs/model-card.md gives the cost.
weights: .venv/installed-dev data/assets/words.txt data/apps/training/cases.jsonl
	$(BIN)/python train.py fit --config configs/screen.yaml
	$(BIN)/python train.py fit --config configs/verifier.yaml
	$(BIN)/python train.py fit --config configs/proposer.yaml
	$(BIN)/python train.py fit --config configs/color_proposer.yaml
	$(BIN)/python train.py fit --config configs/sameness.yaml $(call proposers,data)
	$(BIN)/python train.py fit --config configs/calibration.yaml $(call proposers,model)
	$(call ship,runs/calibration,screen)

faster-d2net: .venv/installed-dev data/assets/words.txt
	$(BIN)/python train.py fit --config configs/faster_d2net_shipped.yaml
	$(call ship,runs/faster_d2net_shipped,faster-d2net,--half)

proposers = $(foreach part,proposer color_proposer,--$(1).$(part)=runs/$(part)/model.safetensors)

define ship
$(BIN)/d2faster export --model $(1)/model.safetensors --format safetensors --out d2faster/weights/$(2).safetensors $(3)
$(BIN)/d2faster export --model $(2) --format onnx --dense --out d2faster/weights/$(2).onnx $(3)
$(BIN)/d2faster export --model $(2) --format onnx --out d2faster/weights/$(2).keypoints.onnx $(3)
endef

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

# uv installs PyTorch's gigabytes several times as fast as pip.
$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --editable ".[dev]"
	touch $@

# Airtest pins OpenCV 4.6 and NumPy 1, which ends at Python 3.12, so it lives apart. uv fetches that Python unless it
# finds one. Airtest comes first and by pip, as for a user who already has it.
.peers/installed: pyproject.toml hatch_build.py | $(BIN)/uv
	PYENV_VERSION=3.12 $(BIN)/uv venv --quiet --clear --seed --python 3.12 .peers
	.peers/bin/python -m pip install --quiet airtest pyscreeze
	.peers/bin/python -m pip install --quiet --editable .
	touch $@
