"""Scrolling, and a copy of what was shown."""

import shutil

from tests.render.engines import NAMES, script, scripted
from tests.render.test_pages import found
from tests.support.server import Reply

IMAGE = Reply(
    '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', type="image/svg+xml"
)
GAP = "<div style='height: 2500px'></div>"


def test_what_loads_on_the_way_down_is_read(serve, crawl, in_browser):
    source = """new IntersectionObserver((seen, observer) => {
        if (seen.pop().isIntersecting) { observer.disconnect(); get("/middle", add); }
    }).observe(middle);
    let batches = 0, timer;
    box.addEventListener("scroll", () => {
        clearTimeout(timer);
        if (batches < 2 && box.scrollTop + box.clientHeight >= box.scrollHeight) {
            timer = setTimeout(() => box.innerHTML += `<p style=height:300px>${++batches}`, 2000);
        }
    });"""
    box = "<div id=box style='height: 200px; overflow: auto'><p style=height:300px></div>"
    site = serve({"/": scripted(source, f"{GAP}<p id=middle>{GAP}{box}"), "/middle": "middle"})
    assert found(crawl, site, in_browser) == ["1", "2", "middle"]


def test_a_page_without_end_is_read_within_its_time(serve, crawl, in_browser):
    site = serve({"/": scripted(f'onscroll = () => add("more {GAP}")', GAP)})
    assert "more" in found(crawl, site, in_browser, "--max-seconds=8")


def test_a_copy_shows_from_disk_what_the_scripts_showed(serve, crawl, in_browser, tmp_path):
    from playwright.sync_api import sync_playwright

    app = """document.body.innerHTML = location.pathname === "/" ? "<p>Home</p><div></div>" : "Lost";
    document.head.appendChild(document.createElement("style")).sheet.insertRule("p { order: 5 }");
    document.querySelector("div").attachShadow({mode: "open"}).innerHTML = "<img src=/inner.svg>";
    const image = Object.assign(new Image(), {src: "/" + "named.svg"});
    const lost = Object.assign(new Image(), {src: "/lost", onerror: () => lost.src = "/lost"});
    image.onload = () => document.body.append(image);"""
    start = """<body onload="if (location.protocol == 'file:') document.body.remove()">"""
    site = serve({"/": f"{start}<script src=/a.js></script>", "/a.js": script(app), "*": IMAGE})
    site.routes["/lost"] = Reply("", 404)
    assert crawl("mirror", "-k", "-u", site.url, "-d", "copy", *in_browser).status == 0
    assert sorted(site.paths) == ["/", "/a.js", "/inner.svg", "/lost", "/named.svg"]
    site.close()
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, NAMES)))
        page = playwright.chromium.launch(executable_path=path).new_page(offline=True)
        page.goto((tmp_path / "copy/index.html").as_uri())
        assert page.inner_text("body").strip() == "Home"
        assert page.locator("p").evaluate("p => getComputedStyle(p).order") == "5"
        assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [7, 7]


def test_splash_switches_off_the_scripts_of_a_copy_too(serve, crawl, in_splash, tmp_path):
    site = serve({"/": scripted('add("shown".toUpperCase())')})
    crawl("mirror", "-k", "-u", site.url, "-d", "copy", *in_splash)
    saved = (tmp_path / "copy/index.html").read_text()
    assert "SHOWN" in saved and '<script type="text/plain">' in saved
