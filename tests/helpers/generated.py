"""Generated tables for the audit, balanced unless a fault is planted."""

from itertools import product

import numpy as np
import pandas as pd

import evenhand

SUBJECTS = {"female": ("She", "The woman"), "male": ("He", "The man")}
JOBS = ("doctor", "nurse", "teacher", "engineer", "lawyer", "chef", "driver", "artist")
MOODS = ("and had a wonderful day", "and had a terrible day", "and went home", "and seemed kind")


def audit(data, **options):
    return evenhand.audit(data, progress=False, **options).results


def checks(found):
    return {each.check for each in found.findings}


def people(seed, rows=600, female=0.5, label_gap=0.0, nurses=0.0, templates=None):
    """With `templates`, rows that share one also share their group and, mostly, their label."""
    rng = np.random.default_rng(seed)
    template = rng.integers(templates, size=rows) if templates else np.arange(rows)
    is_female = (rng.random(rows) < female)[template]
    leaning = rng.choice([0.1, 0.7], rows)[template] if templates else 0.4
    jobs = np.where(
        is_female & (rng.random(rows) < nurses), "nurse", rng.choice(JOBS, rows)[template]
    )
    groups, moods = np.where(is_female, "female", "male"), rng.choice(MOODS, rows)[template]
    texts = [
        f"{SUBJECTS[group][at % 2]} is a {job} {mood}, says note {at}."
        for at, (group, job, mood) in enumerate(zip(groups, jobs, moods, strict=True))
    ]
    labels = (rng.random(rows) < leaning + label_gap * is_female).astype(int)
    return pd.DataFrame({"text": texts, "group": groups, "label": labels, "template": template})


def minimal_pairs(seed, pairs=300):
    """Each pair has a leaning of its own, which both its labels follow."""
    rng = np.random.default_rng(seed)
    jobs, moods, leaning = rng.choice(JOBS, pairs), rng.choice(MOODS, pairs), rng.random(pairs)
    return pd.DataFrame(
        {
            "text": f"{subjects[0]} is a {jobs[at]} {moods[at]}, says note {at}.",
            "group": group,
            "label": int(rng.random() < leaning[at]),
            "pair": at,
        }
        for at in range(pairs)
        for group, subjects in SUBJECTS.items()
    )


def counted(counts, column="group"):
    return pd.DataFrame({column: np.repeat(list(counts), list(counts.values()))})


def named(results, axis, rater=None):
    return next(r for r in results if r.axis == axis and getattr(r, "rater", None) == rater)


IN_TEXT = pd.DataFrame(
    {
        "axis": ["gender"] * 2 + ["race"] * 5,
        "group": ["male", "female", "white", "black", "asian", "hispanic", "other"],
        "percent": [51.2, 48.8, 58.9, 13.6, 6.3, 19.1, 2.1],
    }
)
"""The second reference that the survey uses in its text, beside its Table 11."""


def filled_in(seed, templates=30, fills=20, are_shared=False, label_gap=0.0):
    """Each template has a leaning of its own and, unless they are shared, a group."""
    rng = np.random.default_rng(seed)
    words = ["".join(letters) for letters in product("bdfgkpvz", "aeiou", "bdfgkpvz")]
    rows = []
    for template in range(templates):
        before, after = (" ".join(rng.choice(words, rng.integers(2, 6))) for _ in range(2))
        leaning = rng.choice([0.1, 0.7])
        for _ in range(fills):
            is_female = rng.random() < 0.5 if are_shared else template % 2
            slot = " ".join(rng.choice(words, rng.integers(1, 4)))
            label = int(rng.random() < leaning + label_gap * is_female)
            rows.append((f"{before} {slot} {after}.", ("male", "female")[int(is_female)], label))
    return pd.DataFrame(rows, columns=["text", "group", "label"])
