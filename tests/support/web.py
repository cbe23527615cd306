"""A seeded web of several hosts with every kind of link, and a job on it for each spider."""

import random
import re

from tests.support.server import Reply, page, redirect

SPIDERS = ("rurls", "websearch", "linkcheck", "mirror", "probe")


class Web:
    def __init__(self, serve, seed, pages=120, hosts=6):
        self.servers = [serve({}, f"127.0.0.{number + 1}") for number in range(hosts)]
        self.home, chance = self.servers[0], random.Random(seed)
        self.on_request = lambda: None
        owners = [
            self.home if number < pages // 2 else chance.choice(self.servers)
            for number in range(pages)
        ]
        self.urls = [f"{owner.url}/{number}.html" for number, owner in enumerate(owners)]
        for number, owner in enumerate(owners):
            links = self.urls[3 * number + 1 : 3 * number + 4] + chance.sample(self.urls, 3)
            links += [
                f"{chance.choice(self.urls)}#{chance.choice(['here', 'lost'])}",
                f"/private/{number % 3}",
            ]
            text = f"<h1 id=here>page {number}</h1>\n<img src=/{number % 5}.png>\n{'word' * (number % 4 == 0)}"
            reply = page(*links, text=text, delay=chance.random() / 100)
            if number > 10 and number % 9 in (0, 1):
                reply = (
                    redirect(chance.choice(self.urls[:10]), 301)
                    if number % 9
                    else Reply(status=404)
                )
            owner.routes[f"/{number}.html"] = lambda asked, reply=reply: self.on_request() or reply
        for server in self.servers:
            server.routes["/robots.txt"] = Reply(
                "User-agent: *\nDisallow: /private", type="text/plain"
            )
            server.routes |= {
                f"/{number}.png": Reply(b"png", type="image/png") for number in range(4)
            }

    def job(self, spider, folder):
        start = self.urls[0]
        if spider == "probe":
            (folder / "list.txt").write_text("\n".join([*self.urls, "no url", "unknown.test"]))
        return {
            "rurls": (start, 3),
            "websearch": ("-d9", "word", start),
            "linkcheck": (start,),
            "mirror": ("-k", "-u", start, "-d", "copy", "--overwrite", "--scope=web"),
            "probe": ("list.txt", "--unique=none", "--robots=obey"),
        }[spider]

    def outputs(self, crawl, spider, *options, **more):
        """All that the user gets, without what is measured."""
        folder = crawl.folder
        result = crawl(spider, *self.job(spider, folder), "--report=r.html", *options, **more)
        data = re.search('id="data">(.*?)</script>', (folder / "r.html").read_text())[1]
        if spider == "probe":
            data = sorted(set(re.findall(r'"(http[^"]*|dropped[^"]*)"', data)))
        return {
            "status": result.status,
            "text": re.sub(r"\d+ ms", "N ms", result.stdout),
            "rows": [
                {k: v for k, v in row.items() if not k.endswith("_ms")} for row in result.rows
            ],
            "counts": [result.summary[name] for name in ("accepted", "reasons", "rows")],
            "messages": [
                line for line in result.stderr.splitlines() if "lost a worker" not in line
            ],
            "report": data,
            "files": {
                str(path): path.read_bytes() for path in folder.glob("copy/**/*") if path.is_file()
            },
        }
