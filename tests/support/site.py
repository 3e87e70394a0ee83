"""A web site on loopback."""

from http.server import BaseHTTPRequestHandler

from tests.support.http_server import LoopbackServer


class Site(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.pages = {}

    def page(self, text):
        """Serves the text, and returns its URL."""
        path = f"/page{len(self.pages)}"
        self.pages[path] = text
        return self.origin + path


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        text = self.server.pages.get(self.path)
        self.send_response(404 if text is None else 200)
        self.send_header("content-type", "text/plain")
        self.end_headers()
        self.wfile.write((text or "").encode())

    def log_message(self, *_):
        pass
