import json

import pytest

from tests.contracts.components import use


@pytest.fixture
def watched(tmp_path):
    """The options that record a run's stats and signals, and a function that reads them."""
    path = tmp_path / "watched.json"
    options = (*use("EXTENSIONS", "Watcher"), "-s", f"WATCHED={path}")
    return options, lambda: json.loads(path.read_text())
