"""A local copy of Pyodide, got with the commands that the manual gives, and Python run in it under Node."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from tfmini.draw.playground.site.pyodide import VERSION, commands, local_copy
from tfmini.draw.writers.export import write_file

ROOT = Path(__file__).parents[2]
# Python 3.14 frees a chain of objects by recursion, and cannot see how much of WebAssembly's stack is left. With Node's
# usual megabyte, a chain of 4,000 ends Pyodide, with or without tfmini. The tests build longer ones on purpose.
STACK_KILOBYTES = 60_000


@cache
def pyodide_folder():
    """What to give as `--pyodide`. It is kept between runs."""
    folder = ROOT / "build" / f"pyodide-{VERSION}"
    if not any(folder.glob("numpy-*.whl")):
        npm, pip = commands(str(folder))
        subprocess.run(npm, check=True)
        subprocess.run([sys.executable, "-m", *pip], check=True)
    return folder


@cache
def _as_in_a_site():
    folder = pyodide_folder() / "site"  # beside node_modules, where Pyodide finds what it needs under Node
    for name, content in local_copy(pyodide_folder()).items():
        write_file(folder / name, content)
    return folder


def run_in_pyodide(script, *folders):
    """What the script prints. It sees the project and `folders`, and the value of its last line is its exit status."""
    node = ["node", f"--stack-size={STACK_KILOBYTES - 2000}", Path(__file__).with_name("python.mjs")]
    with_stack = ["sh", "-c", f'ulimit -s {STACK_KILOBYTES} && exec "$@"', "sh"]
    command = [*with_stack, *node, _as_in_a_site(), script, ROOT, *folders]
    run = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=3600)
    assert run.returncode == 0, run.stdout[-20_000:] + run.stderr[-5000:]
    return run.stdout
