import pytest

from hyperghost.data import Source, prepare


@pytest.fixture
def load(tmp_path):
    """Prepare a data set, with paths relative to the test's folder."""

    def load(name, size=16, need_test=False, **more):
        source = Source(dataset=str(name), size=size, **more)
        return prepare(source, tmp_path / "cache" / "sets", tmp_path, need_test)

    return load
