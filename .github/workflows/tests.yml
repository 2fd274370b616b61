name: tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  # The engine, installed from wheels alone as users get it. The QGIS and R tests skip here.
  engine:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest, macos-15-intel]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - if: runner.os == 'macOS'
        run: brew install libomp # for XGBoost and LightGBM
      - run: uv pip install --only-binary ":all:" -e . --group dev
      - run: env -u CI pytest -n 2 --dist loadfile # with CI set, a missing QGIS or R would fail

  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
