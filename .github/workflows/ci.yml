name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        script: [run, lowest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: sudo bash .ci/packages
      - run: bash .ci/${{ matrix.script }}
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
