import json
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
sys.path.append(str(FOLDER))  # for rebuild.py


@pytest.fixture(params=sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def cells(path):
    """The notebook's cells, each with its source as one string."""
    return [cell | {"source": "".join(cell["source"])} for cell in json.loads(path.read_bytes())["cells"]]
