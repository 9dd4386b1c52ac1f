"""Open the playground in a browser, or write it as a static site that needs nothing installed."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfmini.errors import ArgumentError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Example: tfmini playground site --settings "data=moons&hidden=4,4" --offline'
    add = parser.add_argument
    add("out", type=Path, nargs="?", metavar="OUT", help="the folder to write the site to; without it, open it now")
    add("--settings", default="", metavar="LINK", help="start from these: a link to a playground, or its part after ?")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--offline", action="store_true", help="include Pyodide, for a room with no internet; it is downloaded once")
    add("--pyodide", type=Path, metavar="DIR", help="the same, from a copy of Pyodide or an earlier site in DIR")

    add = parser.add_argument_group("with OUT").add_argument
    add("--force", action="store_true", help="also overwrite files that this command did not write")

    add = parser.add_argument_group("without OUT").add_argument
    add("--port", type=int, metavar="N", help="to serve on (default: any that is free)")
    add("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> None:
    from tfmini.draw.playground.program import Playground
    from tfmini.draw.playground.settings import from_query
    from tfmini.draw.playground.site import site_files, write_site

    if arguments.out and (arguments.port is not None or arguments.no_browser):
        raise ArgumentError("--port and --no-browser are for serving the playground, so they do not go with OUT")
    if arguments.force and not arguments.out:
        raise ArgumentError("--force is for writing a site, so it needs a folder OUT")
    settings: dict[str, Any] = from_query(arguments.settings.partition("#")[0].rpartition("?")[2])
    playground = Playground(**settings)
    runtime = {"offline": arguments.offline, "pyodide": arguments.pyodide}
    if arguments.out:
        _say_what_next(write_site(playground, arguments.out, force=arguments.force, **runtime).parent)
    else:
        _serve(site_files(playground, **runtime), arguments.port or 0, open_browser=not arguments.no_browser)


def _say_what_next(folder: Path) -> None:
    quoted = f'"{folder}"' if " " in str(folder) else folder
    print(f"Wrote the playground to {folder}. Put that folder on any web host.")
    print(f"To try it at http://localhost:8000, run: python -m http.server --bind 127.0.0.1 --directory {quoted}")


def _serve(files: dict[str, bytes], port: int, open_browser: bool) -> None:
    import threading
    import webbrowser

    from tfmini.draw.playground.site.server import loopback_server

    with loopback_server(files, port) as server, suppress(KeyboardInterrupt):
        address = f"http://127.0.0.1:{server.server_port}/"
        print(f"The playground is at {address}  Ctrl-C stops it.", flush=True)
        if open_browser:  # in a thread, as the call may not return until the browser is closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
