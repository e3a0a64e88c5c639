# Builds and tests what a release is made of. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    name: ${{ matrix.python }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        # One wheel for each version: the limited API is much slower at making objects.
        python: ["3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          # Linux builds in a container that has every version; elsewhere there is just the one.
          args: >-
            --release --locked --out dist
            --interpreter python${{ runner.os == 'Linux' && matrix.python || '' }}
          manylinux: auto
      - run: sh .ci/wheel
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: dist

  musl:
    name: ${{ matrix.python }} with musl on ${{ matrix.machine.arch }}
    runs-on: ${{ matrix.machine.runner }}
    strategy:
      fail-fast: false
      matrix:
        machine:
          - { runner: ubuntu-latest, arch: x86_64 }
          - { runner: ubuntu-24.04-arm, arch: aarch64 }
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.machine.arch }}-unknown-linux-musl
          args: --release --locked --out dist --interpreter python${{ matrix.python }}
          manylinux: musllinux_1_2
      - run: docker run --rm --volume "$PWD:/io" python:${{ matrix.python }}-alpine /io/.ci/wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-musl-${{ matrix.machine.arch }}-${{ matrix.python }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/packaging sdist
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
