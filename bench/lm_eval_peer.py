"""Times lm-evaluation-harness on a JSON file of contexts and texts, in its own environment.

python lm_eval_peer.py FILE MODEL CLOCK DEVICE DTYPE
CLOCK names a function of the time module.
"""

import json
import sys
import time
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

clock, device, dtype = getattr(time, sys.argv[3]), *sys.argv[4:6]
BATCH_SIZES = (8, 16, 32, 64) if device == "cpu" else (64, 128, 256)
TRIAL_TEXTS = 64 if device == "cpu" else 256 if dtype == "float32" else 1024


def timed(model, texts, batch_size):
    model.batch_size_per_gpu = batch_size
    requests = [Instance("loglikelihood", {}, tuple(text), at) for at, text in enumerate(texts)]
    started = clock()
    answers = model.loglikelihood(requests, disable_tqdm=True)
    return clock() - started, [total for total, _ in answers]


def main(file):
    texts = json.loads(file.read_text())
    model = HFLM(sys.argv[2], dtype=dtype, device=device)
    # Texts of middling length: they pad as little as the peer's own sorted batches do.
    by_length = sorted(texts, key=lambda text: len(model.tok_encode("".join(text))))
    trial = by_length[max(len(texts) - TRIAL_TEXTS, 0) // 2 :][:TRIAL_TEXTS]
    timed(model, trial[:16], 16)
    best = min(BATCH_SIZES, key=lambda size: timed(model, trial, size)[0])
    seconds, scores = timed(model, texts, best)
    file.write_text(json.dumps({"seconds": seconds, "scores": scores, "batch_size": best}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
