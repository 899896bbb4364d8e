# The course's public address, in the form https://github.com/OWNER/NAME. See docs/binder.md.
REPOSITORY :=
BINDERHUB := https://mybinder.org
# With `no`, the site keeps back even the solutions that are public. See docs/site.md.
SOLUTIONS := public
export REPOSITORY BINDERHUB SOLUTIONS

# uv leaves each module to be compiled at its first import. Unless that is kept, every kernel repeats it.
unexport PYTHONDONTWRITEBYTECODE

PYTHON ?= python3
BIN := .venv/bin
AUTHORS := .venv/authors/bin
INSTALL := $(BIN)/python tools/install.py
PINNED := --constraint constraints.txt --editable
PARALLEL ?= --numprocesses auto --maxprocesses 4
MARKS ?= marks.csv
SITE := build/site
LESSONS ?= $(wildcard notebooks/*.ipynb)

.PHONY: lab test lint unit lessons slow browser homework grade students-edition test-slow test-install test-lowest notebooks screenshot constraints bench
.PHONY: slides site site-pages public-solutions test-site test-binder launch-link

# With .venv on the PATH, `!companion` works in a cell. A terminal's shell may set a PATH of its own.
# .jupyter makes lesson 00 the front page, and gives the arrow keys to the slides.
lab: .venv/course
	PATH="$(CURDIR)/$(BIN):$$PATH" JUPYTER_CONFIG_PATH="$(CURDIR)/.jupyter" \
		$(BIN)/jupyter lab --allow-root --ServerApp.root_dir=. $(LAB_FLAGS) notebooks/00_start_here.ipynb

# Only the students' edition lacks this folder.
test unit test-slow slow browser test-lowest: tests
tests:
	@echo "The students' edition comes without the package's tests. To run the lessons: make lessons"; exit 1

test: lint lessons unit

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

unit: .venv/dev
	$(BIN)/pytest $(PARALLEL) --dist worksteal tests/core tests/course

# A notebook's cells must all go to one worker.
lessons: .venv/dev
	$(BIN)/pytest $(PARALLEL) --dist loadscope --nbval --nbval-current-env $(LESSONS)

test-slow: browser slow

# A file's tests share costly fixtures, so they go to one worker.
browser slow: .venv/dev .venv/authors/ready
	$(BIN)/pytest $(PARALLEL) --dist loadfile tests/$@

test-install: .venv/dev
	$(BIN)/python tools/check_install.py

# The coverage simulations judge the mathematics, and only repeat calls that the other tests make.
test-lowest: .venv/lowest/ready
	.venv/lowest/bin/pytest $(PARALLEL) --dist worksteal tests/core --ignore-glob '*_coverage.py' \
		-W ignore::DeprecationWarning

test-binder: .venv/authors/ready
	$(AUTHORS)/python tools/check_binder.py

launch-link:
	@$(PYTHON) site/address.py

site: site-pages
	$(AUTHORS)/python site/lab_frames.py $(SITE)/html
	@echo 'The site is in $(SITE)/html.'

# From nothing each time, since Sphinx does not repeat its warnings about pages that it has kept.
site-pages: .venv/authors/ready site/node_modules/.package-lock.json
	rm -rf $(SITE)
	$(AUTHORS)/sphinx-build --quiet --fail-on-warning --conf-dir site --doctree-dir $(SITE)/doctrees . $(SITE)/html

# The tests draw only the frames that they look at, so their site is kept apart from the one to publish.
test-site: .venv/dev .venv/authors/ready
	$(MAKE) site-pages SITE=build/site-test
	$(BIN)/pytest site

public-solutions:
	$(PYTHON) tools/public_solutions.py

notebooks: .venv/dev
	$(BIN)/python tools/run_notebooks.py $(LESSONS)

homework: .venv/authors/ready
	$(AUTHORS)/python tools/make_homework.py

grade: .venv/authors/ready
	$(AUTHORS)/python tools/grade.py "$(HOMEWORK)" "$(UPLOADS)" "$(MARKS)" \
		$(if $(ROSTER),--roster "$(ROSTER)") $(if $(COLUMN),--column "$(COLUMN)") \
		$(if $(OUT_OF),--out-of "$(OUT_OF)") $(if $(OWNERS),--owners "$(OWNERS)")

students-edition:
	$(PYTHON) tools/students_edition.py

slides: .venv/dev
	$(BIN)/python tools/slide_pictures.py $(LESSONS)

screenshot: .venv/dev
	$(BIN)/python tools/screenshot.py

bench: .venv/bench/ready .venv/authors/ready
	.venv/bench/bin/python -m benchmarks $(PARTS)

# JupyterLab and NumPy are held to the minor versions in environment.yml. Any other ceiling keeps a
# wheel for Intel Macs, which the last command checks.
constraints: .venv/dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--upgrade --upgrade-package 'jupyterlab<4.7' --upgrade-package 'numpy<2.6' \
		--upgrade-package 'argon2-cffi-bindings<26' --upgrade-package 'nbconvert<7.18' \
		--no-annotate --custom-compile-command 'make constraints' --output-file constraints.txt
	$(BIN)/uv pip install --quiet --dry-run --target build/mac --only-binary :all: \
		--python-platform x86_64-apple-darwin --python-version 3.11 \
		--constraint constraints.txt --requirement pyproject.toml --extra course --extra dev

site/node_modules/.package-lock.json: site/package-lock.json
	cd site && npm ci --ignore-scripts --no-audit --no-fund

.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'The course needs Python 3.11 or newer. Name one: make lab PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv .venv
	touch $@

.venv/course: .venv/created pyproject.toml constraints.txt
	@echo 'Installing the course into .venv.'
	$(INSTALL) $(BIN)/python $(PINNED) '.[course]'
	touch $@

.venv/authors/ready: .venv/created pyproject.toml constraints.txt
	$(PYTHON) -m venv --without-pip .venv/authors
	$(INSTALL) $(AUTHORS)/python $(PINNED) '.[authors]'
	touch $@

.venv/dev: .venv/created pyproject.toml constraints.txt
	$(INSTALL) $(BIN)/python $(PINNED) '.[course,dev]'
	touch $@ .venv/course

.venv/lowest/ready: .venv/created pyproject.toml tools/lowest_versions.py
	$(PYTHON) -m venv --without-pip --clear .venv/lowest
	$(PYTHON) tools/lowest_versions.py > .venv/lowest/versions.txt
	$(INSTALL) .venv/lowest/bin/python --constraint .venv/lowest/versions.txt \
		--editable . gymnasium hypothesis pytest pytest-xdist
	touch $@

# The peers need versions that the course does not use, so constraints.txt is left out. gbstats asks
# for NumPy 1, but its tests run under NumPy 2.
.venv/bench/ready: .venv/created pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv/bench
	.venv/bench/bin/python -m pip install --quiet --requirement benchmarks/requirements.txt --editable '.[course]'
	.venv/bench/bin/python -m pip install --quiet --no-deps gbstats==0.8.0
	touch $@
