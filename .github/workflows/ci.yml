name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}  # the upgrade test runs the code of earlier releases
      - uses: actions/setup-python@v5
        with: {python-version-file: .python-version, cache: pip}
      - run: bash .ci/run
