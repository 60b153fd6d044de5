# actionlint accepts this workflow, but it has never run on GitHub, and the tests have run only on Linux.
# Tests that need the real data sets, a server or another system are skipped, each with its reason.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  PYTHONUTF8: "1" # the tests read UTF-8 files, also on Windows

jobs:
  plain-install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: pip install ".[test]"
      - run: warmsight demo
      - run: pytest -n 2 --dist worksteal

  development:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install --no-cache-dir -e ".[dev]"
      - run: pre-commit run --all-files --show-diff-on-failure
      - run: mkdocs build --strict
      - run: pytest -n 2 --dist worksteal
        env:
          OMP_NUM_THREADS: "1"
