from contextlib import closing
from importlib.util import find_spec

import pytest

from tests.render.conftest import in_browser, in_splash, render, splash  # noqa: F401
from tests.support.ray_cluster import RayCluster


@pytest.fixture(scope="session")
def two_nodes():
    if not find_spec("ray"):
        pytest.skip("Ray is not installed: make test-cluster")
    with closing(RayCluster(1, 1)) as cluster:
        yield cluster


@pytest.fixture
def ray(two_nodes):
    """A head and one more node, whatever the last test did to that."""
    if len(two_nodes.raylets) == 1:
        two_nodes.add_node()
    yield two_nodes
    two_nodes.wait_until_idle()
