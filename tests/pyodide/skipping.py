"""A pytest plugin for Pyodide. It skips a test at the moment that it reaches for something that is not there.

So a file that imports pandas for one test still runs all its others, and no list of tests has to be kept.
"""

import re
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec

import pytest

# These have compiled code, and no wheel for WebAssembly that pip can get.
ABSENT = {"pandas", "scipy", "sklearn", "matplotlib", "contourpy", "onnx", "onnxruntime", "PIL", "pptx", "typst"}
ABSENT |= {"llvmlite", "anywidget", "ipywidgets", "IPython"}  # the last three need a kernel
STOOD_IN_FOR = ABSENT | {"threadpoolctl"}  # a test may ask for this one, but tfmini must do without
IMPOSSIBLE = re.compile("emscripten does not support processes|can't start new thread")


class StandIn:
    """Anything from an absent library. While tests are collected, it allows any use. Later, any use is a skip."""

    collecting = True

    def __init__(self, library):
        self.library = library

    def use(self, *args, **kwargs):
        if not StandIn.collecting:
            pytest.skip(f"needs {self.library}")
        return self

    def __getattr__(self, name):
        if StandIn.collecting and name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self.use()

    __call__ = __getitem__ = use


class StandIns(MetaPathFinder, Loader):
    def find_spec(self, name, path, target=None):
        # Only tests get them: tfmini must see that a library is absent.
        importer = sys._getframe(1)
        while importer.f_code.co_filename.startswith("<frozen"):
            importer = importer.f_back
        if name.partition(".")[0] in STOOD_IN_FOR and importer.f_globals["__name__"].startswith("tests."):
            return ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module):
        module.__getattr__ = StandIn(module.__name__.partition(".")[0]).__getattr__


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    sys.meta_path.append(finder := StandIns())
    try:
        return (yield)
    finally:
        sys.meta_path.remove(finder)
        StandIn.collecting = False
        for name in [name for name in sys.modules if name.partition(".")[0] in STOOD_IN_FOR]:
            del sys.modules[name]


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.failed and (reason := what_is_lacking(report.call.excinfo.value)):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, reason)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Exception as error:
        if reason := what_is_lacking(error):
            pytest.skip(reason)
        raise


pytest_runtest_setup = pytest_runtest_call


def what_is_lacking(error):
    while error is not None:
        if isinstance(error, ModuleNotFoundError) and (library := error.name.partition(".")[0]) in ABSENT:
            return f"needs {library}"
        if isinstance(error, OSError | RuntimeError) and IMPOSSIBLE.search(str(error)):
            return "needs a thread or a process"
        error = error.__cause__ or error.__context__
    return None
