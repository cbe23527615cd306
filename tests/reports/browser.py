"""A report in a real Chromium."""

import csv
import shutil

QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def launch(playwright, path=None):
    return playwright.chromium.launch(executable_path=path or chromium_path(), args=QUIET_FLAGS)


class Report:
    """Notes in `incidents` every request, dialog, error and breach of the content policy."""

    def __init__(self, page, path):
        self.page = page
        self.incidents = []
        page.on("request", lambda asked: asked.url == path.as_uri() or self.incidents.append(asked))
        page.on("dialog", lambda dialog: (self.incidents.append(dialog), dialog.dismiss()))
        page.on("pageerror", lambda error: self.incidents.append(error))
        page.on("console", lambda message: self.incidents.append(message.text))
        page.goto(path.as_uri())

    def lines(self, selector):
        """The visible text of each element, on one line."""
        texts = self.page.locator(f"{selector} >> visible=true").all_inner_texts()
        return [" ".join(text.split()) for text in texts]

    @property
    def headline(self):
        return self.page.inner_text("h1")

    @property
    def findings(self):
        return self.lines(".finding .line")

    @property
    def details(self):
        return self.lines(".details li")

    @property
    def tree(self):
        return self.lines(".node .line")

    def filter(self, text):
        self.page.fill("#filter", text)

    def saved(self, button):
        with self.page.expect_download() as download:
            self.page.click(button)
        return download.value.path().read_text("utf-8-sig").splitlines()

    def column(self, name, button="#save-csv"):
        return [row[name] for row in csv.DictReader(self.saved(button))]

    def toggle(self, section, text):
        line = self.page.locator(f"#{section} summary", has_text=text)
        line.click(position={"x": 8, "y": 12})  # On the arrow, not on the link.
        line.locator("+ ul").wait_for(state="attached")
