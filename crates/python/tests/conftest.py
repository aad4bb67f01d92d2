from pathlib import Path

import pytest

CRATE = Path(__file__).parents[2] / "caloscope"


@pytest.fixture
def showers():
    return CRATE / "assets/showers.parquet"


@pytest.fixture
def crystals():
    return CRATE / "assets/crystals.parquet"


@pytest.fixture
def data():
    return CRATE / "tests/data"
