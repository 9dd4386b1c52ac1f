import warnings

import pytest

from tests.tiers import NATIVE


@pytest.fixture(autouse=True)
def no_needless_stop():
    """A test of a compiled tier must not pass because the interpreter took over."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "compiled code stopped")
        yield


@pytest.fixture(params=["auto", "interpreter", "numpy", NATIVE])
def tier(request):
    return request.param


@pytest.fixture(params=["numpy", NATIVE])
def compiled(request):
    return request.param
