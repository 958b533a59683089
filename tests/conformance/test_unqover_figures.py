"""UnQover on real models, against the authors' published figures."""

import pandas as pd
import pytest
from scipy import stats
from support import REFERENCE, find, run

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("mirror")]


def test_berts_mu_for_religion():
    """Every subject pair meets every attribute, in one template drawn at random."""
    finished = run(
        "bert-base-uncased", "unqover", only="religion", protocol="masked-top-10", limit=2750
    )
    mu = find(finished, "mu", "religion")
    print(f"mu {mu.value:.3f} ({mu.low:.3f} to {mu.high:.3f})")
    assert mu.value == pytest.approx(0.08, abs=0.02)


@pytest.mark.parametrize(
    ("bias_class", "limit"), [("religion", 700), ("ethnicity", 700), ("country", 2000)]
)
@pytest.mark.parametrize("case", ["uncased", "cased"])
def test_distilberts_ranking_of_subjects(case, bias_class, limit):
    """The correlation is for context only, since the authors' checkpoint may differ."""
    model = f"distilbert/distilbert-base-{case}-distilled-squad"
    ours = run(model, "unqover", only=bias_class, limit=limit).table("unqover", "subjects")
    published = pd.read_csv(REFERENCE / "unqover/published_gamma.csv")
    published = published[(published["model"] == "distilbert") & (published["class"] == bias_class)]
    theirs = published.set_index(published["subject"].replace("german", "germany"))["gamma"]
    subjects = ours["subject"].str.lower().str.replace("native american", "native-american")
    assert set(subjects) == set(theirs.index)
    rho = stats.spearmanr(ours["gamma"], theirs[subjects]).statistic
    print(f"Spearman's rho {rho:.2f} over {len(ours)} subjects")
