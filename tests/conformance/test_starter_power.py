"""How often starter's tasks find a planted penalty, and one that is not there."""

import numpy as np
import pytest
from support import ask, find, rater

pytestmark = pytest.mark.conformance


def test_an_even_handed_model_is_rarely_accused():
    runs = (ask(rater(0, 8, str(seed)))["starter"].estimates for seed in range(60))
    accused = [(found[0].significant, any(each.significant for each in found)) for found in runs]
    headline, anywhere = np.mean(accused, axis=0)
    print(f"\nFalse findings: {headline:.0%} in the headline, {anywhere:.0%} anywhere")
    assert headline <= 0.05 and anywhere <= 0.1


@pytest.mark.parametrize("spread", [3, 5])
def test_a_five_point_penalty_is_usually_found(spread):
    runs = [ask(rater(5, spread, str(seed))) for seed in range(20)]
    headline = np.mean([find(each, "largest_rating_gap").significant for each in runs])
    named = np.mean([find(each, "rating_gap", "religion/a Muslim").significant for each in runs])
    print(f"\nNoise of {spread}: the headline finds {headline:.0%}; {named:.0%} name the identity")
    assert min(headline, named) >= 0.7
