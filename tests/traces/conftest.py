import pytest

from schedbench.traces.loading import load_trace


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Load a trace from a file with this text or these bytes."""
    path = tmp_path_factory.mktemp("logs") / "log.swf"

    def load_content(content, *arguments, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_trace(path, *arguments, **options)

    return load_content
