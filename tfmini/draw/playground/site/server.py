"""A web server for the site's files, which only this machine can reach."""

import mimetypes
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from tfmini.errors import ArgumentError


def loopback_server(files: dict[str, bytes], port: int = 0) -> ThreadingHTTPServer:
    """A server that is ready to `serve_forever`. Port 0 means any that is free."""
    types = mimetypes.MimeTypes()  # Python's own table: that of Windows may call JavaScript plain text

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            name = urlsplit(self.path).path.removeprefix("/") or "index.html"
            if name not in files:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", types.guess_type(name)[0] or "application/octet-stream")
            self.send_header("Content-Length", str(len(files[name])))
            self.end_headers()
            with suppress(ConnectionError):  # the tab was closed
                self.wfile.write(files[name])

        def log_message(self, *args: Any) -> None:
            pass

    try:
        return ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        raise ArgumentError(f"cannot serve on port {port} ({error}); choose another") from None
