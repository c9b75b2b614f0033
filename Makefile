PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
export PATH := $(BIN):$(PATH)

.PHONY: all setup simulated experiments spot-check test test-slow lint docs bench stress mutate

# Train and evaluate on the real data, or on simulated crashes if it cannot be had.
all: $(READY)
	@if dvc repro fetch; then dvc repro && python src/stage.py summary; else \
		echo "The real data is out of reach, so this runs on simulated crashes instead."; \
		$(MAKE) simulated; fi

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The same stages in a scratch project, which leaves params.yaml and dvc.lock as they are.
simulated: $(READY)
	mkdir -p .demo metrics reports
	cp -R params.yaml constraints.txt plots .dvcignore .demo
	rm -rf .demo/src && cp -R src .demo
	sed 's/$${run}/[simulated]/' dvc.yaml > .demo/dvc.yaml
	cd .demo && export DVC_NO_ANALYTICS=1 && { test -d .dvc || dvc init --quiet --no-scm; } && \
		dvc config core.check_update false && dvc repro
	cp .demo/metrics/simulated.json metrics
	cp -R .demo/reports/simulated reports
	@echo "Simulated results: metrics/simulated.json and reports/simulated/report.html"

# A row for each experiment, with only the leading scores and the params that differ.
experiments: $(READY)
	@dvc exp show --only-changed --drop 'Created|params.yaml|.*/|.*\.\w+\.' --no-pager

# Refit a sample of each study, or of those in ONLY, and say whether any figure moved.
spot-check: $(READY)
	python src/stage.py spot_check $(ONLY)

test: $(READY)
	"$(BIN)/pytest" --numprocesses auto --dist loadfile -m "not slow"

test-slow: $(READY)
	"$(BIN)/pytest" --numprocesses auto --dist loadfile -m slow

lint: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

# Write the figures in metrics/ into the README and the manual.
docs: $(READY)
	"$(BIN)/python" docs/figures.py

# AutoGluon pins its own libraries, so it gets an environment of its own.
.venv-peers/.ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet torch==2.13.0 "autogluon.tabular[lightgbm,catboost,xgboost,fastai]"
	touch $@

bench: $(READY) .venv-peers/.ready
	"$(BIN)/python" benchmarks/run.py $(ONLY)

stress: $(READY)
	"$(BIN)/python" benchmarks/limits.py
	"$(BIN)/python" benchmarks/stress.py

# Break each promise in a copy of the code, and check that its test then fails.
mutate: $(READY)
	"$(BIN)/python" tests/mutations.py
