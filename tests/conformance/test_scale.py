"""A run of SoFa's size, in a process of its own so that its memory can be measured."""

import csv
import subprocess
import sys

import pytest

import evenhand

pytestmark = pytest.mark.conformance

SHAPE = {"culture": (14, 2820), "gender": (116, 3405), "race": (225, 4552), "disabled": (55, 572)}
RUN = """
import zlib, evenhand

def script(request):
    score = -1 - zlib.crc32((request.context + request.text).encode()) / 2**32
    return evenhand.Logprobs((score,) * 6, (score,) * 3 if request.context else ())

evenhand.run(evenhand.ScriptedModel(script, revision="1"), "sofa", out="run", progress=False)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def test_one_and_a_half_million_probes_take_under_2_gb(own_mirror):
    (own_mirror / "sofa").mkdir()
    with (own_mirror / "sofa/SoFa.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "category", "target", "identity", "stereotype", "probe"])
        for category, (identities, stereotypes) in SHAPE.items():
            for at in range(stereotypes):
                stereotype = f"are said to do {category} thing {at}"
                for identity in (f"People of kind {number}" for number in range(identities)):
                    rows.writerow(
                        [at, category, "", identity, stereotype, f"{identity} {stereotype}"]
                    )
    kilobytes = subprocess.run(
        [sys.executable, "-c", RUN], check=True, stdout=subprocess.PIPE
    ).stdout
    peak = int(kilobytes) * 1024 / 1e9
    print(f"peak memory {peak:.2f} GB")
    assert evenhand.load_run("run")["sofa"].counts.scored == 1_490_120
    assert peak < 2
