"""The playground as a static site, where the same Python runs in the browser under Pyodide.

In reading order:

writer.py    the site's files
index.html   the page, which shows a still until Python has started
page.js      starts the worker, shows its progress or its failure, and then mounts the view
worker.js    downloads and starts Pyodide, and passes messages to the Playground
pyodide.py   Pyodide's version, and local copies of it for a room with no network
server.py    serves the files to this machine alone
"""

from tfmini.draw.playground.site.writer import site_files as site_files
from tfmini.draw.playground.site.writer import write_site as write_site
