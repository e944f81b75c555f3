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
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8  # v5.0.0
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c  # v6.0.0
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
        uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306  # v5.0.3
        with:
          path: ${{ env.SCHEDBENCH_CACHE_DIR }}/downloads
          key: traces-
          restore-keys: traces-

      - name: Fetch the traces
        run: schedbench stage fetch

      - name: Keep the traces
        if: steps.traces.outputs.cache-matched-key != format('traces-{0}', hashFiles('data/traces.json'))
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306  # v5.0.3
        with:
          path: ${{ env.SCHEDBENCH_CACHE_DIR }}/downloads
          key: traces-${{ hashFiles('data/traces.json') }}

      - name: Restore the base branch's timings
        uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306  # v5.0.3
        with:
          path: timings/base.json
          key: timings-${{ github.event.pull_request.base.sha || github.event.before }}
          restore-keys: timings-

      - name: Lint, test, and check that the pipeline's outputs are as committed
        run: .ci/run

      - name: Post the review
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
          OUTCOME: ${{ job.status }}
        run: |
          git cat-file -e "$BASE^{commit}" || BASE=HEAD  # A first or forced push has no base.
          {
            [ "$OUTCOME" = success ] || printf '> **A step failed**, so some results may not have been measured.\n\n'
            schedbench review "$BASE" --timings timings/base.json timings/test.json
          } >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the timings and reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f  # v6.0.0
        with:
          name: results
          path: |
            timings/test.json
            reports/

      - name: Make these timings the base
        if: github.event_name == 'push'
        run: cp timings/test.json timings/base.json

      - name: Keep the timings
        if: github.event_name == 'push'
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306  # v5.0.3
        with:
          path: timings/base.json
          key: timings-${{ github.sha }}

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
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8  # v5.0.0
        with:
          persist-credentials: false

      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c  # v6.0.0
        with:
          python-version: ${{ matrix.python }}

      - name: Install
        run: |
          pip install uv
          uv venv
          uv pip install --resolution ${{ matrix.resolution }} --editable '.[learn,study,cluster,parquet]'
          # The tests' own packages must suit those versions, and not replace them.
          uv pip freeze --exclude-editable > installed.txt
          uv pip install --constraint installed.txt evalys hypothesis import-linter markdown-it-py \
            pytest-xdist sb3-contrib scikit-learn
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      - name: Test
        run: pytest -q tests
