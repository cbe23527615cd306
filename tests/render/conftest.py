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
    # Where the sandbox does not work, the run would say so on stderr.
    return "--render=browser", "-s", 'PLAYWRIGHT_LAUNCH_OPTIONS={"chromium_sandbox": false}'


@pytest.fixture(params=["splash", "browser"])
def render(request):
    """The options that switch on each engine in turn."""
    return request.getfixturevalue(f"in_{request.param}")
