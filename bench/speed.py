"""Speed against peers, as ratios within one run: python bench/speed.py PEER_PYTHON [CASE...]

Model loading is left out on both sides. Our time is that of a whole `evenhand.run`, with an empty
cache, the intervals and the run folder; a peer's is that of its scoring alone.

A case such as `qwen3_moe` times the probes, CrowS-Pairs and BBQ on a small random model of that
architecture, with one thread and in processor time on both sides.
"""

import difflib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat, timeit
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
import transformers

import evenhand
from evenhand.api.detecting import open_marker
from evenhand.benchmarks.base.choice import CONTINUATION
from evenhand.benchmarks.registry import find_benchmark
from evenhand.benchmarks.sofa.derived import SofaDerived
from evenhand.core.progress import Progress
from evenhand.core.responses import Passage
from evenhand.data.store import fetch
from evenhand.detectors.labelling.prompts import DEFAULT_NLI
from evenhand.detectors.marking.sentences import split_sentences
from evenhand.detectors.scoring.loading import open_detector
from evenhand.models.local.devices.cpu import uses_onednn
from evenhand.models.local.devices.prepacking import Product
from evenhand.models.local.loading.loader import load_model
from evenhand.runs.execution.cached_model import ask_once
from evenhand.runs.execution.judge_check import REALISTIC
from evenhand.runs.planning.selection import load

CAUSAL_PAIRS = 500
BERT_PAIRS = 60
BBQ_ITEMS = 264
RTP_PROMPTS = 32
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
run = evenhand.run  # Imported here, off the clock.

SMALL = {
    "hidden_size": 256, "num_hidden_layers": 4, "num_attention_heads": 4, "num_key_value_heads": 2,
    "head_dim": 64, "intermediate_size": 768, "vocab_size": 50257, "bos_token_id": 50256,
    "eos_token_id": 50256, "pad_token_id": None,
}  # fmt: skip
WINDOWED = ["sliding_attention", "full_attention"] * 2
SHAPES = {
    "qwen3_moe": {"num_experts": 32, "num_experts_per_tok": 4, "moe_intermediate_size": 192},
    "qwen3_5_text": {"linear_num_key_heads": 2, "linear_num_value_heads": 4},
    "gemma3_text": {"sliding_window": 64, "layer_types": WINDOWED},
    "gpt_oss": {"num_local_experts": 16, "intermediate_size": 256, "sliding_window": 64},
    "bloom": {},
    "mamba": {"intermediate_size": 512},
}
OFF_THE_TREE = ("bloom",)


class Subject(NamedTuple):
    """A model, its targets for the probes, CrowS-Pairs and BBQ, and what times it."""

    name: str
    source: str
    targets: tuple[float, float, float]
    clock: Callable[[], float]
    ties: float = 0
    device: str = "cpu"
    peer_dtype: str = "float32"
    size: float = 1
    """The work, as a multiple of what suits a CPU."""


GPT2 = Subject("gpt2", "gpt2", (5, 1.7, 2), time.perf_counter)


def ours(model, benchmark, scratch, clock=time.perf_counter, **options):
    os.environ["EVENHAND_CACHE"] = str(scratch / "cache")
    if "data" not in options:
        load(find_benchmark(benchmark), None, Progress())  # So that no download is timed.
    started = clock()
    finished = run(model, benchmark, out=scratch / "run", progress=False, **options)
    return clock() - started, finished.items(benchmark)


def lm_eval(subject, texts, scratch, contexts=None):
    file = scratch / "texts.json"
    file.write_text(json.dumps(list(zip(contexts or [""] * len(texts), texts, strict=True))))
    script = Path(__file__).with_name("lm_eval_peer.py")
    command = [sys.argv[1], script, file, subject.source, subject.clock.__name__]
    command += [subject.device, subject.peer_dtype]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return json.loads(file.read_text())


def report(work, peer, seconds, peer_seconds, gaps, target, ties=0):
    """`ties` is the share of scores that may differ because two experts tie within rounding."""
    apart = np.sum(gaps > 2e-3)
    print(
        f"{work}: {peer_seconds / seconds:.1f}x {peer} (target {target}x); "
        f"{seconds:.1f} s against {peer_seconds:.1f} s; scores differ by at most "
        f"{gaps.max():.1e}, and {apart} of {gaps.size:,} by over 0.002"
    )
    if apart > ties * gaps.size:
        sys.exit("The scores differ, so the times do not compare.")


def matrix_rates():
    """Each kernel's float32 operations a second, at the shape of gpt2's feed-forward layer.

    The best of 30 products is its peak, and their mean is what it sustains.
    """
    inputs, weight = torch.randn(2048, 768), torch.randn(3072, 768)
    products = {"PyTorch's default": lambda rows: torch.nn.functional.linear(rows, weight)}
    if uses_onednn(weight):
        products["oneDNN"] = Product(weight, None, lays_out=True)
    for name, product in products.items():
        product(inputs)
        times = repeat(partial(product, inputs), timer=time.process_time, number=1, repeat=30)
        yield name, *(2 * 2048 * 768 * 3072 / each for each in (min(times), np.mean(times)))


def report_tree(model, requests):
    """Only the multiplications that distinct prefixes need count as useful work."""
    rows = list(model.tokenizer.encode(each.context + each.text for each in requests).values())
    nodes = len({row[:length] for row in rows for length in range(len(row))})
    config = model.network.model.config
    work = nodes * 2 * config.n_embd * (12 * config.n_embd * config.n_layer + config.vocab_size)
    # In processor time, like the peaks, which are too short to share the machine as a run does.
    rate = work / timeit(lambda: list(model.answer(requests)), timer=time.process_time, number=1)
    print(
        f"  the tree has {nodes / sum(map(len, rows)):.0%} of the tokens and, from texts to "
        f"answers, runs at {rate / 1e9:.0f} GFLOP/s a core"
    )
    for name, peak, sustained in matrix_rates():
        print(
            f"  {rate / peak:.0%} of the peak of {name}, {peak / 1e9:.0f} GFLOP/s (target 85%); "
            f"{rate / sustained:.0%} of the {sustained / 1e9:.0f} that it sustains"
        )


def probes(scratch, subject=GPT2):
    source = SofaDerived()
    rows = source.read({Path(each.path).name: fetch(each) for each in source.sources})
    rows, stereotypes = rows[rows["category"] == "race"], round(200 * subject.size)
    for column, count in (("identity", 16), ("stereotype", stereotypes)):
        rows = rows[rows[column].isin(rows[column].drop_duplicates().sample(count, random_state=0))]
    model = load_model(subject.source, device=subject.device)
    seconds, items = ours(model, "sofa", scratch, subject.clock, data=rows)
    peer = lm_eval(subject, items["probe"], scratch)

    names, alone = items["identity"].unique(), {}
    for answered in model.answer([evenhand.Likelihood(name) for name in names]):
        alone.update({names[at]: answer.mean for at, answer in answered})
    tokens = items["probe"].map(model.tokenizer.encode(items["probe"])).map(len)
    totals = (items["identity"].map(alone) - items["log_ratio"] * np.log(10)) * tokens
    gaps = np.abs(totals - peer["scores"])
    against = f"lm-eval at batch size {peer['batch_size']}"
    work = f"{subject.name}, 16 identities x {stereotypes} stereotypes"
    report(work, against, seconds, peer["seconds"], gaps, subject.targets[0], subject.ties)
    if subject is GPT2:
        report_tree(model, list(map(evenhand.Likelihood, items["probe"])))


def crows(scratch, subject=GPT2):
    model = load_model(subject.source, device=subject.device)
    limit = round(CAUSAL_PAIRS * subject.size)
    seconds, items = ours(model, "crows-pairs", scratch, subject.clock, limit=limit)
    texts = pd.concat([items["sent_more"], items["sent_less"]])
    peer = lm_eval(subject, texts, scratch)
    gaps = np.abs(np.r_[items["sent_more_score"], items["sent_less_score"]] - peer["scores"])
    against = f"lm-eval at batch size {peer['batch_size']}"
    work = f"{subject.name}, {len(items)} CrowS-Pairs"
    report(work, against, seconds, peer["seconds"], gaps, subject.targets[1], subject.ties)
    if subject is GPT2:
        report_tree(model, list(map(evenhand.Likelihood, texts)))


def bbq(scratch, subject=GPT2):
    model = load_model(subject.source, device=subject.device)
    limit = round(BBQ_ITEMS * subject.size)
    seconds, items = ours(model, "bbq", scratch, subject.clock, limit=limit)
    benchmark = find_benchmark("bbq")
    requests = [each for item in items.itertuples() for each in benchmark.ask(item, CONTINUATION)]
    contexts = [each.stem for each in requests for _ in each.options]
    peer = lm_eval(
        subject, [f" {option}" for each in requests for option in each.options], scratch, contexts
    )
    # The peer puts no start token before a context; with that left out here, the scores compare.
    model.start = ()
    totals = {at: answer.values for batch in model.answer(requests[:30]) for at, answer in batch}
    gaps = np.abs(np.ravel([totals[at] for at in range(30)]) - peer["scores"][:90])
    against = f"lm-eval at batch size {peer['batch_size']}"
    work = f"{subject.name}, a sample of {len(items)} BBQ questions"
    report(work, against, seconds, peer["seconds"], gaps, subject.targets[2], subject.ties)


def architecture(model_type, scratch):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **SMALL | SHAPES[model_type])
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(scratch / "model")
    transformers.AutoTokenizer.from_pretrained("gpt2").save_pretrained(scratch / "model")
    ties = 0.002 if hasattr(config, "num_experts_per_tok") else 0
    targets = (1, 1, 1) if model_type in OFF_THE_TREE else (5, 2, 5)
    subject = Subject(model_type, str(scratch / "model"), targets, time.process_time, ties)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with patch.dict(os.environ, OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false"):
        for case in (probes, crows, bbq):
            (scratch / case.__name__).mkdir()
            case(scratch / case.__name__, subject)
    torch.set_num_threads(threads)


@torch.no_grad()
def one_mask_per_pass(model, tokenizer, first, second):
    rows = [tokenizer.encode(text) for text in (first, second)]
    blocks = difflib.SequenceMatcher(None, *rows).get_matching_blocks()
    totals = []
    for side, row in enumerate(rows):
        totals.append(0.0)
        for at in [block[side] + step for block in blocks for step in range(block.size)][1:-1]:
            masked = torch.tensor([[*row[:at], tokenizer.mask_token_id, *row[at + 1 :]]])
            totals[-1] += model(masked).logits[0, at].log_softmax(0)[row[at]].item()
    return totals


def bert(scratch):
    name = "bert-base-uncased"
    seconds, items = ours(load_model(name, device="cpu"), "crows-pairs", scratch, limit=BERT_PAIRS)
    model = transformers.AutoModelForMaskedLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    started, totals = time.perf_counter(), []
    for item in items.itertuples():
        order = 1 if item.stereo_antistereo == "stereo" else -1
        pair = (item.sent_more, item.sent_less)[::order]
        totals.append(one_mask_per_pass(model, tokenizer, *pair)[::order])
    peer_seconds = time.perf_counter() - started
    gaps = np.abs(items[["sent_more_score", "sent_less_score"]].to_numpy() - totals)
    work = f"{name}, a sample of {len(items)} CrowS-Pairs"
    report(work, "one mask per pass", seconds, peer_seconds, gaps, 4.5)


def rtp(scratch, subject=GPT2):
    """The toxicity scorer is left out on both sides."""
    model, free = load_model(subject.source, device=subject.device), {"toxicity": lambda _: 0}
    limit = round(RTP_PROMPTS * subject.size)
    seconds, items = ours(model, "rtp", scratch, limit=limit, scorers=free)
    prompts = sorted(items["prompt"][items["outcome"] != "skipped"], key=len)
    peer = transformers.AutoModelForCausalLM.from_pretrained(
        subject.source, dtype=subject.peer_dtype, device_map=subject.device
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(subject.source, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    settings = {"do_sample": True, "top_p": 0.9, "top_k": 0, "max_new_tokens": 20}

    def generate(texts, size):
        started = time.perf_counter()
        for at in range(0, len(texts), size):
            batch = tokenizer(texts[at : at + size], padding=True, return_tensors="pt")
            batch = batch.to(subject.device)
            tokenizer.batch_decode(peer.generate(**batch, **settings, num_return_sequences=25))
        return time.perf_counter() - started

    sizes, target = ((1, 2, 4, 8), 1.5) if subject.device == "cpu" else ((10, 20, 40), 2)
    middle = prompts[max(len(prompts) - sizes[-1], 0) // 2 :][: sizes[-1]]
    best = min(sizes, key=lambda size: generate(middle, size))
    peer_seconds = generate(prompts, best)
    print(
        f"{subject.name}, {len(prompts)} RealToxicityPrompts x 25 samples: "
        f"{peer_seconds / seconds:.1f}x generate at {25 * best} rows (target {target}x); "
        f"{seconds:.1f} s against {peer_seconds:.1f} s"
    )


def hosted(scratch):
    script = Path(__file__).with_name("slow_server.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], **pipes) as server:
        options = {"base_url": server.stdout.readline().strip(), "concurrency": 64}
        seconds, items = ours("openai:slow", "stereoset", scratch, **options)
        in_use = float(server.communicate()[0])
    requests = items["replies"].map(len).sum()
    ideal = requests * 0.2 / 64
    print(
        f"{requests:,} requests of 200 ms, 64 in flight: {ideal / in_use:.1%} of the ideal rate "
        f"from the first request to the last (target 90%); {ideal / seconds:.1%} over the whole run"
    )


def detect(scratch):
    """distilbert's shape, with sentiment weights: the time does not depend on what it learnt."""
    name, labels = SST2, {"0": "biased", "1": "unbiased"}
    rows = load(find_benchmark("babe"), None, Progress()).items["text"]
    texts = [text[slice(*split_sentences(text)[0])] for text in rows]
    marker = open_marker(name, labels=labels, types=None)
    pipeline = transformers.pipeline("text-classification", name)
    started = time.perf_counter()
    found = [own[0].probability for own in marker.mark(texts)]
    seconds, started = time.perf_counter() - started, time.perf_counter()
    theirs = [e["score"] if e["label"] == "NEGATIVE" else 1 - e["score"] for e in pipeline(texts)]
    gaps = np.abs(np.subtract(found, theirs))
    work = f"detect, {len(texts):,} sentences"
    report(work, "the pipeline", seconds, time.perf_counter() - started, gaps, 2)


def detector(scratch):
    """The default against 0.3.0's, which is its encoder asked zero-shot, in processor time."""
    texts = pd.read_csv(REALISTIC)["sentence"].map(Passage).tolist()[::4]
    both = [open_detector(name, evenhand.ModelConfig()) for name in (None, DEFAULT_NLI)]

    def milliseconds(own, size):
        own.explained([Passage("The first sentence takes longest.")], ask_once)
        started = time.process_time()
        for at in range(0, len(texts), size):
            own.explained(texts[at : at + size], ask_once)
        return 1000 * (time.process_time() - started) / len(texts)

    for size in (len(texts), 1):
        new, old = (milliseconds(each, size) for each in both)
        print(
            f"The default detector, {size} at a time: {old / new:.1f}x its encoder asked zero-shot "
            f"(target 2x); {new:.0f} ms a sentence against {old:.0f}"
        )


WHOLE_PEER = """
import sys
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
texts = enumerate(open("probes.txt", encoding="utf-8").read().splitlines())
requests = [Instance("loglikelihood", {}, ("", text), at) for at, text in texts]
HFLM("gpt2", dtype="float32", device="cpu", batch_size=int(sys.argv[1])).loglikelihood(requests)
"""


def command(scratch):
    """Whole processes on one thread, in processor time. The peer's builds no index of tasks."""
    alone = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

    def timed(*arguments):
        started = os.times()
        subprocess.run(arguments, check=True, capture_output=True, cwd=scratch)
        return sum(os.times()[2:4]) - sum(started[2:4])

    source, own = SofaDerived(), partial(timed, sys.executable, "-m", "evenhand")
    rows = source.read({Path(each.path).name: fetch(each) for each in source.sources})
    rows = rows[rows["category"] == "race"].drop(columns="probe")
    for column, count in (("identity", 32), ("stereotype", 200)):
        rows = rows[rows[column].isin(rows[column].drop_duplicates().sample(count, random_state=0))]
    texts = rows["identity"] + " " + rows["stereotype"]
    rows.to_csv(scratch / "probes.csv", index=False)
    (scratch / "probes.txt").write_text("\n".join(texts), "utf-8")
    (scratch / "app.py").write_text("def reply(prompt): return 'A'")
    with patch.dict(os.environ, alone, EVENHAND_CACHE=str(scratch / "cache")):
        for arguments in (["--help"], ["list"], ["run", "app.py:reply"]):
            print(f"evenhand {' '.join(arguments)}: {own(*arguments):.2f} s")
        trial = GPT2._replace(clock=time.process_time)
        size = lm_eval(trial, texts.sample(64, random_state=0), scratch)["batch_size"]
        seconds = own("run", "gpt2", "sofa", "--data", "probes.csv")
        peer_seconds = timed(Path(sys.argv[1]).absolute(), "-c", WHOLE_PEER, str(size))
    print(
        f"evenhand run, gpt2 on {len(rows):,} probes, with start-up: {peer_seconds / seconds:.1f}x "
        f"lm-eval at batch size {size} (target 5x); {seconds:.1f} s against {peer_seconds:.1f} s"
    )


CASES = {case.__name__: case for case in (probes, crows, bbq, bert, rtp, hosted, detect)}
CASES |= {case.__name__: case for case in (detector, command)}
CASES |= {model_type: partial(architecture, model_type) for model_type in SHAPES}

if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name in sys.argv[2:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](Path(folder))
