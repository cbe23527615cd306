def write_site(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def hrefs(*targets):
    return "".join(f'<a href="{target}">link</a>\n' for target in targets)


def findings(result, origin=""):
    """linkcheck's verdict for each link that is not plainly fine."""
    rows = [row for row in result.rows if row["verdict"] != "ok"]
    return {row["url"].removeprefix(origin): row["verdict"] for row in rows}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
