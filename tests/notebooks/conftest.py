import json
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "notebooks"))  # for rebuild.py


def pytest_generate_tests(metafunc):
    from rebuild import LESSONS

    if "lesson" in metafunc.fixturenames:
        metafunc.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


@pytest.fixture
def stored(lesson):
    return json.loads(lesson.read_bytes())


@pytest.fixture
def cells(stored):
    """The lesson's cells, each with its source as one string."""
    return [cell | {"source": "".join(cell["source"])} for cell in stored["cells"]]
