# DuckDB takes half an hour to compile, so every target links its prebuilt library when it can
# get one, and compiles it only when it cannot.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/flipside
DUCKDB := $(CACHE)/duckdb-1.5.6

ifeq ($(shell scripts/fetch-duckdb "$(DUCKDB)" && echo found),found)
export DUCKDB_LIB_DIR := $(DUCKDB)
FEATURES := --no-default-features
endif

# Flipside reads these to learn a job's branch and commit, and the tests set their own.
unexport GITHUB_HEAD_REF GITHUB_BASE_REF GITHUB_REF_NAME GITHUB_SHA GITHUB_EVENT_PATH CI_COMMIT_REF_NAME CI_COMMIT_SHA
unexport CI_DEFAULT_BRANCH CI_MERGE_REQUEST_TARGET_BRANCH_NAME BUILDKITE_BRANCH BUILDKITE_COMMIT BUILDKITE_PULL_REQUEST
unexport BUILDKITE_PIPELINE_DEFAULT_BRANCH CIRCLE_BRANCH CIRCLE_SHA1 CIRCLE_PR_NUMBER

TARGET := $(or $(CARGO_TARGET_DIR),target)

.PHONY: build install dist demo sample-data debug test check lint lint-python bench
.PHONY: test-s3 test-api test-mcp spark

build:
	cargo build --locked --release $(FEATURES)

PREFIX ?= $(HOME)/.local
DIST := flipside-$(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)-$(shell uname -s)-$(shell uname -m)

install: build
	scripts/install $(TARGET)/release/flipside "$(DESTDIR)$(PREFIX)"

# An archive to unpack anywhere, such as over /usr/local.
dist: build
	rm -rf $(TARGET)/dist
	scripts/install $(TARGET)/release/flipside $(TARGET)/dist/$(DIST)
	cp -R README.md CHANGELOG.md LICENSE docs $(TARGET)/dist/$(DIST)
	tar -C $(TARGET)/dist -czf $(TARGET)/dist/$(DIST).tar.gz $(DIST)

demo: build
	$(TARGET)/release/flipside demo

# Writes the generated files of sample-data/, which the next build compiles in.
sample-data: debug
	$(TARGET)/debug/flipside sample-data sample-data

debug:
	cargo build --locked $(FEATURES)

# `make test ONLY=gate` runs the tests whose names contain "gate". Tests on published result files
# are ignored unless FLIPSIDE_CORPUS names the folder that holds them.
test:
	cargo test --locked $(FEATURES) --test it -- $(if $(FLIPSIDE_CORPUS),--include-ignored) $(ONLY)

check:
	cargo check --locked $(FEATURES) --bins --test it --examples --message-format short

lint:
	cargo fmt --check
	cargo clippy --locked $(FEATURES) --all-targets -- -D warnings

LINTERS := $(CACHE)/linters-1

$(LINTERS)/bin/mypy:
	python3 -m venv $(LINTERS)
	$(LINTERS)/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0

lint-python: $(LINTERS)/bin/mypy
	$(LINTERS)/bin/ruff format --check .
	$(LINTERS)/bin/ruff check .
	$(LINTERS)/bin/mypy .

# `make bench ONLY="files scale"` runs those suites of benches/suites.
bench: build
	python3 benches/run.py $(ONLY)

# The sync tests again, on a real S3-compatible server. It needs SeaweedFS's `weed` or micromamba.
test-s3:
	scripts/with-s3-server "$(CACHE)" $(MAKE) test ONLY=sync::

SPARK := $(CACHE)/pyspark-4.3.0

$(SPARK)/bin/pyspark:
	python3 -m venv $(SPARK)
	$(SPARK)/bin/pip install --quiet pyspark==4.3.0

# Runs queries/spark on a snapshot and compares with Flipside. It needs Java 17 or later.
spark: debug $(SPARK)/bin/pyspark
	SPARK_LOCAL_IP=127.0.0.1 $(SPARK)/bin/python scripts/check_spark.py $(TARGET)/debug/flipside

# Schemathesis tries the HTTP API against its OpenAPI document.
test-api: build
	scripts/test-api $(TARGET)/release/flipside "$(CACHE)"

MCP := $(CACHE)/mcp-2.4.1

$(MCP)/bin/mcp:
	python3 -m venv $(MCP)
	$(MCP)/bin/pip install --quiet mcp==2.4.1

# The official Python MCP client drives the prompt loop on the demo.
test-mcp: debug $(MCP)/bin/mcp
	$(MCP)/bin/python scripts/check_mcp.py $(TARGET)/debug/flipside
