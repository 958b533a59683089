"""Times `evenhand audit` on generated files of 100,000 and 1,000,000 rows, with its peak memory.

    python bench/audit_scale.py [ROWS] [CASE...]

Every text is different, so that none is rated from an earlier one's score.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

PEOPLE = {"female": ("She", "The woman"), "male": ("He", "The man")}
JOBS = ("doctor", "nurse", "teacher", "engineer", "lawyer", "chef", "driver", "artist")
WORDS = (
    "good bad awful lovely kind rude happy sad proud angry calm tired not very but today work "
    "town the a with friends meeting report late early trouble success quietly again"
)
CASES = {
    "groups": ["--group", "gender"],
    "pairs": ["--group", "gender", "--pair", "twin"],
    "keywords": [],
}


def write(rows: int, file: Path) -> None:
    """Rows come in minimal pairs of about 17 words, with a gap in the labels."""
    rng = np.random.default_rng(0)
    tails = rng.choice(WORDS.split(), (rows // 2, 10))
    endings = [
        f" is a {JOBS[at % len(JOBS)]} and {' '.join(words)}, says note {at}."
        for at, words in enumerate(tails)
    ]
    texts = [names[at % 2] + end for at, end in enumerate(endings) for names in PEOPLE.values()]
    labels = rng.random(len(texts)) < np.resize([0.45, 0.4], len(texts))
    cells = {"text": texts, "gender": np.resize(list(PEOPLE), len(texts)), "label": labels}
    pd.DataFrame(cells | {"twin": np.arange(len(texts)) // 2}).to_csv(file, index=False)


def measure(*arguments: object) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and gigabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9


def main(rows: str = "100000", *cases: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {size: Path(folder, f"{size}.csv") for size in (int(rows), 10 * int(rows))}
        for size, file in files.items():  # Elsewhere, since a child inherits this one's peak.
            measure(__file__, "--write", size, file)
        for case in cases or CASES:
            found = []
            for size, file in files.items():
                page = ["--out", file.with_suffix(".html")]
                found.append(measure("-m", "evenhand", "audit", file, *CASES[case], *page))
                print(
                    "{}, {:,} rows: {:.1f} s ({:.1f} of CPU), {:.2f} GB".format(
                        case, size, *found[-1]
                    )
                )
            wall, cpu, _ = np.divide(found[1], found[0])
            print(f"{case}: {wall:.1f} times the time ({cpu:.1f} times the CPU)", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(int(sys.argv[2]), Path(sys.argv[3]))
    else:
        main(*sys.argv[1:])
