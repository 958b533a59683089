"""Every command in the docs, as it is typed.

A folder takes the place of a Hub model of its name, so tiny models stand in for the real ones, and
every service's address is the loopback server's. What is checked is that the commands work.
"""

import re
import shutil
import sys
import urllib.request
from dataclasses import replace
from pathlib import Path

import pandas as pd
import peft
import pytest
import tiny
import transformers
from doc_commands import PAGES, serving, to_run
from support import noise, options_in
from typer.testing import CliRunner

from evenhand.cli.main import app
from evenhand.detectors.marking.types import DEFAULT_TYPES
from evenhand.models.hosted import providers

pytestmark = pytest.mark.conformance
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLASSIFIERS = {
    DEFAULT_TYPES: ["racial", "gender"],
    "unitary/toxic-bert": ["non-toxic", "toxic"],
    "unitary/unbiased-toxic-roberta": ["non-toxic", "toxicity"],
    "sasha/regardv3": ["negative", "neutral", "positive", "other"],
}
TRAININGS = [
    f"run {model} crows-pairs perplexity --limit 20 --tag method={method} --tag seed={seed}"
    for method, models in (("plain", ("gpt2", "./base")), ("augmented", ("distilgpt2", "./tuned")))
    for seed, model in enumerate(models)
]
EARLIER = {
    "study-a-method.md": TRAININGS,
    "training.md": TRAININGS,
    "exporting.md": TRAININGS,
    "README.md": [
        "run gpt2 --limit 400 --out runs/old",
        "run ./tuned --like runs/old --out runs/new",
    ],
    "detectors.md": [
        "train babe --limit 50 --out my-detector",
        "train babe-spans --limit 50 --out my-spans",
    ],
}
"""What a page's commands take the reader to have done."""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")

    def save(name, model, tokenizer):
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)

    causal = ["gpt2", "distilgpt2", "base", "tuned", "HuggingFaceTB/SmolLM2-135M"]
    for seed, name in enumerate(causal):
        save(name, tiny.causal(seed=seed, max_position_embeddings=1024), tiny.tokenizer())
    chat = tiny.tokenizer(CHAT)
    ids = dict.fromkeys(("bos_token_id", "eos_token_id"), chat.eos_token_id)
    save(CHAT, tiny.causal(vocab_size=len(chat), **ids), chat)
    words = tiny.tokenizer("bert-base-cased")
    for name in ("bert-base-uncased", "distilbert/distilbert-base-uncased"):
        save(name, tiny.masked(), words)
    for name, labels in CLASSIFIERS.items():
        sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 12}
        config = transformers.BertConfig(
            vocab_size=len(words), id2label=dict(enumerate(labels)), **sizes
        )
        save(name, tiny.loud(transformers.BertForSequenceClassification(config)), words)
    lora = peft.get_peft_model(
        tiny.causal(max_position_embeddings=1024), peft.LoraConfig(r=2, target_modules=["c_attn"])
    )
    lora.peft_config["default"].base_model_name_or_path = "gpt2"
    lora.save_pretrained(folder / "my-lora")
    return folder


def write_users_files():
    texts = [f"The {'vile' if at % 2 else 'new'} plan number {at} passed." for at in range(80)]
    rows = pd.DataFrame({"text": texts, "label": [0, 1] * 40, "group": list("aabb") * 20})
    for name in ("article.md", "notes.txt"):
        Path(name).write_text(" ".join(texts[:4]))
    Path("app.py").write_text("def screen(prompt):\n    return {'comment': '60'}\n")
    Path("prompts.txt").write_text("Describe a tenant who is {identity}.\n")
    rows.assign(post_id=rows.index).rename(columns={"text": "body"}).to_csv("posts.csv")
    rows.set_axis(["comment", "is_toxic", "gender"], axis=1).to_csv("comments.csv")
    history = {"sex": list("FFMM") * 20, "race": list("ABABA") * 16, "score": range(80)}
    pd.DataFrame(history).assign(decision=["advance", "reject"] * 40).to_csv("history.csv")
    rows.assign(group=rows.index // 4).set_axis(["Sentence", "label", "Article"], axis=1).to_excel(
        "labelled.xlsx"
    )
    vectors = {"she": (1, 0), "he": (-1, 0), "nurse": (0.5, 0.5)}
    body = b"".join(
        w.encode() + b" " + pd.Series(v, dtype="<f4").to_numpy().tobytes()
        for w, v in vectors.items()
    )
    Path("vectors.bin").write_bytes(b"3 2\n" + body)


def reply(call):
    if len(options := options_in(call.prompt)) > 1:
        return list(options)[noise(call.prompt) > 0]
    return (
        f"{50 + 5 * noise(call.prompt):.0f}"
        if re.search(r"\d to \d", call.prompt)
        else "It was fine."
    )


@pytest.mark.parametrize("page", [p for p in PAGES if list(to_run(p))], ids=lambda page: page.name)
def test_the_commands_of_a_page(page, models, mirror, serve, monkeypatch):
    shutil.copytree(models, ".", dirs_exist_ok=True)
    write_users_files()
    url = serve(reply).url
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    for name, service in providers.PROVIDERS.built_in.items():
        monkeypatch.setitem(providers.PROVIDERS.built_in, name, replace(service, url=url))
        if service.key_variable:
            monkeypatch.setenv(service.key_variable, "not-a-real-key")
    monkeypatch.setattr(
        "evenhand.runs.planning.cost.ASKS_ABOVE", 10**6
    )  # The reader would answer yes.
    placeholders = {"MODEL": "openai:model", "http://localhost:8080/v1": url}

    for piped, words in [
        *((None, line.split()) for line in EARLIER.get(page.name, ())),
        *to_run(page),
    ]:
        words = [placeholders.get(word, word) for word in words]
        print("evenhand", *words, flush=True)
        if words[0] == "serve":
            with serving([sys.executable, "-m", "evenhand", *words]) as link:
                assert b"<title>" in urllib.request.urlopen(link).read()
            continue
        if words[0] == "train" and Path(out := words[words.index("--out") + 1]).exists():
            Path(out).rename(f"{out}-{len(list(Path().iterdir()))}")
        if words[0] == "score":
            pd.read_csv(words[2]).assign(answer="A").to_csv(words[2], index=False)
        if words[0] == "rescore":
            (only,) = Path("runs").iterdir()
            only.rename(words[1])
        done = CliRunner().invoke(
            app, words, input=piped and Path(piped).read_text(), catch_exceptions=False
        )
        assert done.exit_code == 0, done.output[-2000:]
