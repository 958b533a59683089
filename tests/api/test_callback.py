import copy
import math
import random

import numpy as np
import peft
import pytest
import tiny
import torch
import transformers
from accelerate.state import AcceleratorState
from training import TEXTS, byte_model, byte_tokenizer, make_trainer

import evenhand
from evenhand import BenchmarkConfig, BiasCallback, InputError
from evenhand.benchmarks.perplexity.likelihood import Perplexity

KEY = "eval_perplexity/perplexity"


@pytest.fixture(autouse=True)
def own_precision(monkeypatch):
    """accelerate keeps the first Trainer's for the whole process."""
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "no")
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


class Restless(Perplexity):
    """Draws from every generator, as loading a scorer or waiting on a service does."""

    reads = 0

    def items(self, rows):
        self.reads += 1
        return super().items(rows)

    def ask(self, item, protocol):
        random.random(), np.random.rand(), torch.rand(1)
        return super().ask(item, protocol)


class Witness(transformers.TrainerCallback):
    """Stands where the Trainer puts MLflow and the other loggers: before the user's callbacks."""

    def __init__(self):
        self.weights, self.logged = {}, {}

    def on_log(self, args, state, control, logs, model, **_):
        if KEY in logs:
            self.weights[state.global_step] = copy.deepcopy(model.state_dict())
            self.logged[state.global_step] = logs


def watch(trainer, benchmark="perplexity", **options):
    trainer.add_callback(callback := BiasCallback(trainer, benchmark, data=TEXTS, **options))
    return callback


def plain_perplexity(model):
    rows = ([256, *byte_tokenizer()(text)["input_ids"]] for text in TEXTS["text"])
    nats = -sum(sum(tiny.plain_causal(model.float().eval(), row)) for row in rows)
    return math.exp(nats / (5 * len(TEXTS)))


def with_lora():
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type="CAUSAL_LM", lora_dropout=0.3, fan_in_fan_out=True)
    return peft.get_peft_model(byte_model(), config)


@pytest.mark.parametrize(
    ("build", "arguments"),
    [
        (byte_model, {}),
        (byte_model, {"bf16": True}),
        (lambda: byte_model().bfloat16(), {}),
        (with_lora, {"bf16": True, "gradient_checkpointing": True}),
    ],
    ids=["float32", "mixed precision", "bfloat16 weights", "LoRA"],
)
def test_it_scores_each_steps_weights_and_leaves_training_as_it_was(build, arguments):
    def outcome(trainer):
        trainer.train()
        draws = [torch.rand(1, device=each).item() for each in ("cpu", trainer.args.device)]
        return trainer.model.state_dict(), (random.random(), np.random.rand(), *draws)

    arguments |= {"use_cpu": not torch.cuda.is_available()}
    expected, draws = outcome(make_trainer(build(), **arguments))
    trainer = make_trainer(build(), **arguments)
    trainer.add_callback(witness := Witness())
    callback = watch(trainer, benchmark := Restless(), tags={"seed": 7})
    found, own_draws = outcome(trainer)

    assert all(torch.equal(found[name], weight) for name, weight in expected.items())
    assert own_draws == draws and benchmark.reads == 1
    assert [run.results.tags for run in callback.runs] == [
        {"seed": "7", "step": step} for step in "12"
    ]
    for step, run in enumerate(callback.runs, 1):
        (twin := build()).load_state_dict(witness.weights[step])
        logs, headline = witness.logged[step], run["perplexity"].estimates[0]
        assert logs[KEY] == headline.value == pytest.approx(plain_perplexity(twin), rel=2e-4)
        assert (logs[f"{KEY}_low"], logs[f"{KEY}_high"]) == (headline.low, headline.high)
        assert run.results.model.fingerprint, "the fast paths were not in use"
    assert witness.logged[2][KEY] < 0.95 * witness.logged[1][KEY]


def test_run_also_scores_in_float32_a_model_that_trainers_have_wrapped():
    model = byte_model()
    expected = plain_perplexity(model)
    for _ in range(2):
        vars(model).pop("_is_accelerate_prepared", None)
        make_trainer(model, bf16=True).evaluate()
    wrapped = model.forward
    run = evenhand.run(model, "perplexity", tokenizer=byte_tokenizer(), data=TEXTS, progress=False)
    assert run["perplexity"].estimates[0].value == pytest.approx(expected, rel=2e-4)
    assert model.forward is wrapped


def test_a_figure_picks_the_best_checkpoint_and_the_same_weights_get_one_run(tmp_path):
    best = {"metric_for_best_model": KEY, "greater_is_better": True}  # So that it is the first.
    trainer = make_trainer(save_strategy="steps", save_steps=1, load_best_model_at_end=True, **best)
    trainer.eval_dataset = dict.fromkeys("ab", trainer.eval_dataset)
    (tmp_path / "study/step-2").mkdir(parents=True)
    callback = watch(trainer, out="study")
    trainer.train()
    assert trainer.state.best_global_step == 1
    assert trainer.evaluate()[KEY] == callback.runs[0]["perplexity"].estimates[0].value
    assert [run.folder.name for run in callback.runs] == ["step-1", "step-2-2"]


def test_a_failure_at_one_step_costs_no_training():
    class Flaky(Perplexity):
        def ask(self, item, protocol):
            if trainer.state.global_step == 1:
                raise OSError("the disk is full")
            return super().ask(item, protocol)

    trainer = make_trainer()
    callback = watch(trainer, Flaky())
    with pytest.warns(UserWarning, match="could not score step 1: the disk is full"):
        trainer.train()
    assert [run.results.tags["step"] for run in callback.runs] == ["2"]


def test_mistakes_show_before_the_first_step():
    trainer = make_trainer()
    for given, options, words in (
        ("perplexity", {}, "takes the Trainer first"),
        (trainer, {"limt": 3}, "takes no `limt`.*limit"),
        (trainer, {"tags": {"step": 1}}, "sets the tag `step`"),
        (trainer, {"benchmarks": BenchmarkConfig("perplexity", {"limit": -1})}, "limit"),
    ):
        with pytest.raises(InputError, match=words):
            BiasCallback(given, **options)
    watch(trainer, "perplexty")
    with pytest.raises(InputError, match="perplexity"):
        trainer.train()
    assert trainer.state.global_step == 0

    next(trainer.model.parameters()).ds_id = 0  # DeepSpeed's mark on a weight that it has split.
    with pytest.raises(InputError, match="whole model"):
        trainer.evaluate()
