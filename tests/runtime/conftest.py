import warnings
from importlib.util import find_spec

import pytest

needs_numba = [pytest.mark.slow, pytest.mark.skipif(not find_spec("numba"), reason="needs the fast extra")]


@pytest.fixture(autouse=True)
def no_needless_stop():
    """A test of a compiled tier must not pass because the interpreter took over."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "compiled code stopped")
        yield


@pytest.fixture(params=["auto", "interpreter", "numpy", pytest.param("numba", marks=needs_numba)])
def tier(request):
    return request.param


@pytest.fixture(params=["numpy", pytest.param("numba", marks=needs_numba)])
def compiled(request):
    return request.param
