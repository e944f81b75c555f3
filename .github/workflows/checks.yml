name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  SCHEDBENCH_CACHE_DIR: /tmp/schedbench
  SCHEDBENCH_STRICT: "1"

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      - name: Install
        id: install
        run: |
          make install
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      # A cache cannot be added to, so its key is the list of traces that it holds.
      - name: Restore the traces
        id: traces
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.SCHEDBENCH_CACHE_DIR }}/downloads
          key: traces-
          restore-keys: traces-

      - name: Fetch the traces
        run: schedbench stage fetch

      - name: Keep the traces
        if: steps.traces.outputs.cache-matched-key != format('traces-{0}', hashFiles('data/traces.json'))
        uses: actions/cache/save@v4
        with:
          path: ${{ env.SCHEDBENCH_CACHE_DIR }}/downloads
          key: traces-${{ hashFiles('data/traces.json') }}

      - name: Restore the base branch's timings
        uses: actions/cache/restore@v4
        with:
          path: timings/base.json
          key: timings-${{ github.event.pull_request.base.sha || github.event.before }}
          restore-keys: timings-

      # The suites run last, so theirs are the timings that stay.
      - name: Test
        run: mkdir -p timings && make test
        env:
          PYTEST_ADDOPTS: --benchmark-json=${{ github.workspace }}/timings/suites.json

      - name: Post the review
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
          OUTCOME: ${{ job.status }}
        run: |
          git cat-file -e "$BASE^{commit}" || BASE=HEAD  # A first or forced push has no base.
          {
            [ "$OUTCOME" = success ] || printf '> **A step failed**, so some results may not have been measured.\n\n'
            schedbench review "$BASE" --timings timings/base.json timings/suites.json
          } >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the timings and reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: results
          path: |
            timings/suites.json
            reports/

      - name: Make these timings the base
        if: github.event_name == 'push'
        run: cp timings/suites.json timings/base.json

      - name: Keep the timings
        if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: timings/base.json
          key: timings-${{ github.sha }}

      - name: Lint
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: make lint

      - name: Test the wheel
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: pytest -q -m wheel

  # The ends of the ranges in pyproject.toml. These need no trace.
  versions:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.11", resolution: lowest-direct}
          - {python: "3.13", resolution: highest}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}

      - name: Install
        run: |
          pip install uv
          uv venv
          uv pip install --resolution ${{ matrix.resolution }} --editable '.[learn,study,cluster]'
          uv pip install evalys grimp hypothesis markdown-it-py sb3-contrib
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      - name: Test
        run: pytest -q tests
