name: CI

on:
  push:
    branches: [main]
  pull_request:

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: python:3.11-bookworm
      # The Slurm tests make network and mount namespaces.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
        env:
          # The real data is not in the repository, so its tests skip.
          METAREPRO_TEST_DATA: ""

  quick-start:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: make
