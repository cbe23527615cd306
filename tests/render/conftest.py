import pytest

from tests.render.engines import SplashServer, require_chromium


@pytest.fixture(scope="session")
def splash():
    with SplashServer() as server:
        yield server


@pytest.fixture
def in_splash(splash):
    return "--render=splash", "-s", f"SPLASH_URL={splash.url}"


@pytest.fixture
def in_browser():
    require_chromium()
    return ("--render=browser",)


@pytest.fixture(params=["splash", "browser"])
def render(request):
    """The options that switch on each engine in turn."""
    return request.getfixturevalue(f"in_{request.param}")
