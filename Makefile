# The Python of .python-version if it is installed, else the default one. `make PYTHON=...` chooses.
WANTED := python$(shell cat .python-version)
PYTHON ?= $(shell $(WANTED) -c "" 2>/dev/null && echo $(WANTED) || echo python3)
BIN := .venv/bin
# Named after the Python that made it, so that another Python starts afresh.
INSTALLED := .venv/installed-$(shell $(PYTHON) -c "import sys; print(sys.implementation.cache_tag)")

.PHONY: install run test quick lint

run: $(INSTALLED)
	$(BIN)/python -m spacy project run all

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 2 --dist loadfile

quick: $(INSTALLED)
	$(BIN)/python -m pytest -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(INSTALLED)

# Without gensim the workflow still runs, so a failed build of it does not stop the install.
$(INSTALLED): requirements.txt setup.cfg
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 14) and 'spacy-cner needs Python \
	3.14 or later, and $(PYTHON) is %d.%d. Install it, or run: make PYTHON=/path/to/python3.14' \
	% sys.version_info[:2])"
	test -e $@ || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install -r requirements.txt
	-$(BIN)/python scripts/install_gensim.py
	touch $@
