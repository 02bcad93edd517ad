PYTHON ?= python3
BIN := .venv/bin
BIOME := npx --yes @biomejs/biome@2.6.11

QUICK := labels labels_speed ratings stopping clicks marks_speed outlines scoring triage \
	mask_consensus
SLOWER := video_filter video_speed expert_effort serving quality ablation supervision sensitivity \
	abstention model_speed instruct_speed random_study pairs intervals deriving propagation assistance \
	detecting tracking proposals uncertain few_images retrieval each_operation transcribing \
	large_study arrivals many_masks

.PHONY: demo test lint format bench

demo: .venv/installed
	$(BIN)/trocar demo

test: .venv/installed
	$(BIN)/python -m compileall -q src
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal \
		$(if $(SLOW),,-m 'not slow')

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci

format: .venv/installed
	$(BIN)/python docs/settings_page.py
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIOME) check --write

bench: $(addprefix bench-,$(QUICK) $(if $(SLOW),$(SLOWER)))

bench-%: .venv/bench-installed
	$(BIN)/python -m benchmarks.$*

.venv/bench-installed: .venv/installed
	$(BIN)/pip install --constraint constraints.txt --editable '.[bench]'
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[train,metrics,postgres,cluster,dev]'
	touch $@
