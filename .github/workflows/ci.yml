name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # The script installs Debian's packages as root.
    container: golang:1.26
    timeout-minutes: 30
    env:
      GOTOOLCHAIN: auto
    steps:
      - uses: actions/checkout@v5
      # The checkout belongs to another user than the container's.
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run
