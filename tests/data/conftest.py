import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text to a file, line ends and all, and returns its path."""

    def write(text, encoding="utf-8", name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
