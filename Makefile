VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: install demo test drills bench docs lint

install: .venv/installed

# An environment that another version of Python made is replaced.
.venv/installed: requirements.txt pyproject.toml .python-version
	test -x $(BIN)/pip$(VERSION) || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q threshold_core dags plugins
	touch $@

demo: install
	$(BIN)/threshold demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not drill"

drills: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m drill
	THRESHOLD_DAMAGE_SEEDS=100 $(BIN)/pytest tests/drills tests/test_damage.py

bench: install
	$(BIN)/python -m benchmarks $(ONLY)

docs: install
	$(BIN)/python docs/generate.py

# The secrets that docker-compose.yaml needs.
.env:
	umask 077; for name in POSTGRES_PASSWORD REDIS_PASSWORD API_SECRET JWT_SECRET FERNET_KEY; do \
		echo $$name=$$($(PYTHON) -c 'import os, base64; print(base64.urlsafe_b64encode(os.urandom(32)).decode())'); \
	done > $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports
