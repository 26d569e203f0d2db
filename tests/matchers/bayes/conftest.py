import pytest

import radiosim
from radiosim.engine import survey
from tests.matchers.bayes.office import PLAN


@pytest.fixture(scope="package")
def surveyed():
    return survey(PLAN, 1)


@pytest.fixture(scope="package")
def model(surveyed):
    return radiosim.fit(surveyed)
