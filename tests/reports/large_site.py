def write_large_site(folder, pages=1000, missing=100):
    """Each page links to missing files of its own: every row is a finding and a node too."""
    folder.mkdir()
    index = "".join(f'<a href="p{page}.html">page</a>\n' for page in range(pages))
    (folder / "index.html").write_text(index)
    for page in range(pages):
        links = (f'<a href="gone/{page}-{n}.html">Item {page}.{n}</a>\n' for n in range(missing))
        (folder / f"p{page}.html").write_text("".join(links))
