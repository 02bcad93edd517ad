"""Reading a report as a browser would."""

import base64
from html.parser import HTMLParser


class Report(HTMLParser):
    """`text` is what a reader sees, `rows` are the tables' rows, and `tags` have attributes."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self._pieces = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_data(self, data):
        if self.lasttag != "style":
            self._pieces.append(data)
        if self.lasttag in ("td", "th"):
            self.rows[-1][-1] += data.strip()

    def files(self, media_type):
        """The content of each inline file of this type."""
        uris = [attrs.get("src") or attrs.get("href") or "" for _, attrs in self.tags]
        start = f"data:{media_type};base64,"
        return [base64.b64decode(uri.removeprefix(start)) for uri in uris if uri.startswith(start)]
