PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test test-oldest lint weights faster-d2net

demo: .venv/installed
	$(BIN)/d2faster demo

test: .venv/installed-dev .peers/installed
	tests/install_programs.sh
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The lowest version of each package that pyproject.toml allows. On Linux, PyTorch's download is several gigabytes.
# mss is as old as Airtest's pin, and that has neither the virtual monitors nor the class that two tests rely on.
test-oldest: .oldest/installed .peers/installed
	tests/install_programs.sh
	.oldest/bin/pytest --deselect tests/test_desktop.py::test_windows_and_macos \
		--deselect "tests/test_desktop.py::test_a_desktop_window[second display]"

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# These train the shipped models again from nothing. docs/model-card.md gives the cost.
weights: .venv/installed-dev data/assets/words.txt data/apps/training/cases.jsonl
	$(BIN)/python train.py fit --config configs/screen.yaml
	$(BIN)/python train.py fit --config configs/verifier.yaml
	$(BIN)/python train.py fit --config configs/proposer.yaml
	$(BIN)/python train.py fit --config configs/sameness.yaml --data.proposer=runs/proposer/model.safetensors
	$(BIN)/python train.py fit --config configs/calibration.yaml --model.proposer=runs/proposer/model.safetensors
	$(call ship,runs/calibration,screen)

faster-d2net: .venv/installed-dev data/assets/words.txt
	$(BIN)/python train.py fit --config configs/faster_d2net_shipped.yaml
	$(call ship,runs/faster_d2net_shipped,faster-d2net,--half)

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

# Airtest pins NumPy 1 and OpenCV 4.6, so it lives apart. It comes first, as for a user who already has it.
.peers/installed: pyproject.toml hatch_build.py
	$(PYTHON) -m venv --clear .peers
	.peers/bin/python -m pip install --quiet airtest pyscreeze
	.peers/bin/python -m pip install --quiet --editable .
	touch $@

.oldest/installed: pyproject.toml hatch_build.py
	$(OLDEST_PYTHON) -m venv --clear .oldest
	.oldest/bin/python -m pip install --quiet uv
	.oldest/bin/uv pip install --quiet --python .oldest --resolution lowest-direct --editable ".[dev]"
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
