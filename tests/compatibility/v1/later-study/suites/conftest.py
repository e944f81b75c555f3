"""The suites are driven by params.yaml, through the package's plugin."""

pytest_plugins = ["schedbench.pytest_plugin"]
