import pytest

from tests.shims.production.running import Ledger


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path)
