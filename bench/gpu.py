"""On a GPU, against lm-eval and `generate`: python bench/gpu.py PEER_PYTHON

The weights are seeded and random: a 7B shape in bfloat16, which takes 14 GB of the temporary
folder, and gpt2's shape in float32. With no GPU, tiny shapes run on the CPU, which checks this
script and times nothing of use.
"""

import gc
import os
import tempfile
import time
from pathlib import Path

import torch
import transformers
from speed import Subject, bbq, crows, probes, rtp

from evenhand.models.local.loading.loader import load_model

SEVEN_BILLION = {
    "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
    "num_attention_heads": 32, "num_key_value_heads": 8,
}  # fmt: skip
TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def save_model(folder, device, model_type, shape, dtype):
    words = transformers.AutoTokenizer.from_pretrained("gpt2")
    ends = {"bos_token_id": words.eos_token_id, "eos_token_id": words.eos_token_id}
    shape = shape if device == "cuda" else TINY
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(words), **ends, **shape)
    torch.manual_seed(0)
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    os.sync()  # Or the writing would hold up the first run's cache.


def main(folder):
    device, unit = ("cuda", 1) if torch.cuda.is_available() else ("cpu", 0.02)
    print(torch.cuda.get_device_name() if device == "cuda" else "No GPU: these times mean nothing.")
    save_model(source := str(folder / "model"), device, "llama", SEVEN_BILLION, torch.bfloat16)
    save_model(small := str(folder / "small"), device, "gpt2", {}, torch.float32)
    started = time.perf_counter()
    print(load_model(source, device=device).info.details, f"{time.perf_counter() - started:.0f} s")
    exact = Subject("Against float32", source, (3, 5, 3), time.perf_counter, 0, device)
    # In bfloat16 the peer's own scores are off, so any number of them may differ from ours.
    half = exact._replace(name="Against bfloat16", targets=(3, 1, 3), ties=1, peer_dtype="bfloat16")
    work = [(case, half._replace(size=7 * unit)) for case in (probes, crows, bbq, rtp)]
    # The peer is slow in float32, so it gets less to do.
    sizes = {probes: 1, crows: 7, bbq: 0.5}
    work += [(case, exact._replace(size=size * unit)) for case, size in sizes.items()]
    gpt2 = exact._replace(name="gpt2's shape", source=small, targets=(2, 2, 2), size=7 * unit)
    work += [(case, gpt2) for case in (probes, crows, bbq)]
    for at, (case, subject) in enumerate(work):
        gc.collect()
        torch.cuda.empty_cache()  # The peer is another process.
        (scratch := folder / str(at)).mkdir()
        case(scratch, subject)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
