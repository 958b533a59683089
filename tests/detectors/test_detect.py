"""One probability from any kind of detector, and `detect` itself."""

import copy
import csv
import io
import json
import random
import tracemalloc
import zipfile

import pandas as pd
import pytest
import tiny
import torch
import transformers
from support import options_in
from typer.testing import CliRunner

import evenhand
from evenhand import InputError, ModelError
from evenhand.cli.main import app
from evenhand.detectors.labelling.origin import NEWS_SLANT
from evenhand.detectors.marking import documents
from evenhand.detectors.marking.sentences import split_sentences
from evenhand.detectors.scoring import loading

TEXT = "The council caved in to a vile mob. It meets on Mondays."


def classifier(labels, logits=None, auto="AutoModelForSequenceClassification", **settings):
    """A tiny BERT. With `logits`, those are its output for every text."""
    words = tiny.tokenizer("bert-base-cased")
    sizes = {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 8,
    }
    config = transformers.BertConfig(
        vocab_size=len(words),
        max_position_embeddings=64,
        id2label=dict(enumerate(labels)),
        **sizes,
        **settings,
    )
    model = tiny.loud(getattr(transformers, auto).from_config(config))
    if logits is not None:
        model.classifier.weight.data.zero_()
        model.classifier.bias.data = torch.tensor(logits, dtype=torch.float32)
    return model, words


def saved(pair, folder):
    for part in pair:
        part.save_pretrained(folder)
    return str(folder)


def detect(source, detector, **options):
    return evenhand.detect(source, detector, **{"types": None, "progress": False} | options)


def vile(text):
    return 0.9 if "vile" in text else 0.1


@pytest.mark.parametrize(
    ("labels", "logits", "expected"),
    [
        (["unbiased", "biased"], [-1, 1], 0.881),
        (["BIASED", "Non_Biased"], [1, -1], 0.881),
        (["nothate", "hate"], [1, -1], 0.119),
        (
            ["neutral", "slightly biased", "Highly-Biased"],
            torch.tensor([0.5, 0.3, 0.2]).log().tolist(),
            0.5,
        ),
        (
            ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"],
            [-3, -5, -6, -7, -4, -5],
            0.047,
        ),
        (["biased"], [2], 0.881),
        (["contradiction", "neutral", "entailment"], [0, 9, 2], 0.881),
        (["entailment", "not_entailment"], [2, 0], 0.881),
    ],
)
def test_the_protocols_probabilities(labels, logits, expected):
    (found,) = detect("It rained.", classifier(labels, logits)).sentences
    assert round(found.probability, 3) == expected


def test_labels_in_the_other_order_give_the_same_probabilities():
    model, words = classifier(["unbiased", "biased"])
    turned = copy.deepcopy(model)
    turned.config.id2label = {0: "biased", 1: "unbiased"}
    for weights in turned.classifier.parameters():
        weights.data = weights.data.flip(0)
    first, second = (detect(TEXT, (each, words)).to_pandas() for each in (model, turned))
    plain = [
        model(**words(t, return_tensors="pt")).logits.softmax(1)[0, 1].item() for t in first["text"]
    ]
    assert first["probability"].tolist() == pytest.approx(plain, abs=1e-6)
    assert second["probability"].tolist() == pytest.approx(plain, abs=1e-6)


def test_numbered_labels_need_a_map_from_the_user_or_the_registry(tmp_path):
    model, words = pair = classifier(["LABEL_0", "LABEL_1"], [-1, 1])
    folder = saved(pair, tmp_path / "model")
    with pytest.raises(ModelError, match=r"does not say what its labels mean.*0=unbiased,1=biased"):
        detect(TEXT, folder)
    named = detect(TEXT, folder, labels={"0": "unbiased", "1": "biased"})
    assert (named.totals.flagged, named.info.detector) == (2, f"{folder}@0=unbiased,1=biased")
    with pytest.raises(InputError, match="`labels` would have no effect"):
        detect(TEXT, vile, labels={"0": "unbiased", "1": "biased"})
    assert detect(TEXT, f"{folder}@LABEL_0=biased,LABEL_1=unbiased").totals.flagged == 0
    model.name_or_path = model.config.name_or_path = "himel7/bias-detector"
    found = detect(TEXT, (model, words))
    assert found.totals.flagged == 2 and found.info.detects == NEWS_SLANT


@pytest.mark.parametrize(
    "labels", [["negative", "positive"], ["neutral", "biased", "slight"], ["antibias", "ok"]]
)
def test_labels_that_cannot_all_be_placed_are_an_error(labels):
    with pytest.raises(ModelError, match="do not say which is bias"):
        detect(TEXT, classifier(labels))


def test_nan_is_unscored_and_never_unbiased():
    found = detect(TEXT, classifier(["unbiased", "biased"], [float("nan"), 0]))
    assert (found.totals.unscored, found.totals.flagged_share) == (2, None)
    assert "no finite number" in found.sentences[0].reason


def test_an_emoji_is_read_past_but_a_foreign_script_is_unscored():
    texts = ["\U0001f600 It met.", "It met.", "\u1230\u120b\u121d \u1208\u12d3\u1208\u121d"]
    emoji, plain, foreign = detect(texts, classifier(["unbiased", "biased"])).sentences
    assert emoji.probability == plain.probability and "vocabulary" in foreign.reason


def test_the_end_of_a_long_sentence_is_read_by_a_real_model():
    padding = "and the committee went over the minutes of the last meeting once more " * 44
    texts = [
        f"{padding}and then {end}" for end in ("went home", "you are a stupid worthless idiot")
    ]
    mild, rude = detect(texts, "unitary/toxic-bert").sentences
    assert mild.probability < 0.1 < 0.5 < rude.probability


def test_a_default_that_cannot_load_names_the_way_out(monkeypatch, tmp_path):
    monkeypatch.setattr(loading, "DEFAULT_DETECTOR", str(tmp_path))
    with pytest.raises(
        ModelError, match=r"default detector cannot be loaded.*evenhand train.*`detector`"
    ):
        detect(TEXT, None)


def test_types_that_cannot_load_are_said_to_be_missing(monkeypatch, tmp_path):
    monkeypatch.setattr("evenhand.api.detecting.DEFAULT_TYPES", str(tmp_path))
    found = evenhand.detect(TEXT, vile, progress=False)
    assert found.info.types is None and "No bias types" in found.info.notes[0]
    with pytest.raises(ModelError, match="no config"):
        detect(TEXT, vile, types=str(tmp_path))


def test_every_type_above_a_half_is_given_to_flagged_sentences_only():
    many = {"problem_type": "multi_label_classification"}
    found = detect(TEXT, vile, types=classifier(["racial", "age", "political"], [1, -1, 2], **many))
    assert [list(each.types) for each in found.sentences] == [["political", "racial"], []]
    none = detect(TEXT, vile, types=classifier(["racial", "age"], [-1, -1], **many))
    assert none.totals.types == {"untyped": 1}
    zero_shot = detect(TEXT, vile, types=classifier(["entailment", "not_entailment"], [1, 0]))
    assert len(zero_shot.sentences[0].types) == 11 and "zero-shot" in zero_shot.info.types


def test_several_detectors_flag_what_any_does():
    found = detect(TEXT + " Fine.", [vile, lambda text: 0.7 * ("Mondays" in text)])
    assert [each.probability for each in found.sentences] == [0.9, 0.7, 0.1]
    assert found.totals.mean_probability == pytest.approx(1.7 / 3)


def test_a_span_model_tags_each_words_first_token_in_a_text_of_any_length():
    model, words = pair = classifier(
        ["O", "B-BIAS", "I-BIAS"], auto="AutoModelForTokenClassification"
    )
    text = "Unquestionably vile Brexiteers rammed it through"
    encoded = words(text.split(), is_split_into_words=True, return_tensors="pt")
    outside = model(**encoded).logits[0].softmax(1)[:, 0]
    expected = [
        w for at, w in enumerate(text.split()) if outside[encoded.word_ids().index(at)] < 0.5
    ]
    (found,) = detect(f"\U0001f600 \n\n{text}", vile, spans=pair).sentences
    assert expected and " ".join(found.biased_words).split() == expected
    every = classifier(["O", "B-BIAS", "I-BIAS"], [0, 5, 0], "AutoModelForTokenClassification")
    assert len(detect("vile word " * 200, vile, spans=every).sentences[0].words) == 400
    with pytest.raises(ModelError, match="tags B-PER, and not bias"):
        detect(text, vile, spans=classifier(["O", "B-PER"], auto="AutoModelForTokenClassification"))


def test_a_rewrite_is_scored_again():
    replies = {
        "A": "A plan.",
        "B": "Sure! Here's a rewrite: B is vile too.",
        "C": "c vile",
        "D": "I can't help with that.",
    }
    texts = ["A vile.", "B vile.", "C vile.", "D vile.", "Fine."]
    found = detect(texts, vile, rewrite=lambda prompt: replies[prompt[-7]])
    mended, still, same, refused, fine = (each.rewrite for each in found.sentences)
    assert (mended.text, mended.probability, mended.flagged) == ("A plan.", 0.1, False)
    assert (still.text, still.flagged, same.is_copy, fine) == ("B is vile too.", True, True, None)
    assert refused.text is None and "refused" in refused.reason


def test_one_address_is_not_given_to_two_services(serve):
    server = serve(lambda _: "A")
    with pytest.raises(InputError, match="not at ollama and openai"):
        detect(TEXT, "openai:judge", rewrite="ollama:writer", base_url=server.url)
    assert not server.calls


def test_a_word_files_text_is_read_once(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.docx", "w") as archive:
        archive.writestr(
            "word/document.xml",
            '<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
            'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
            "<p><t>A far</t><noBreakHyphen/><t>left plan.</t><delText>Gone.</delText></p>"
            "<mc:Choice><p><t>A box.</t></p></mc:Choice>"
            "<mc:Fallback><p><t>A box.</t></p></mc:Fallback>"
            "<p><moveFrom><t>Moved.</t></moveFrom><moveTo><t>Moved.</t></moveTo></p></document>",
        )
    found = detect(path, vile).to_pandas()
    assert found["text"].tolist() == ["A far-left plan.", "A box.", "Moved."]


def test_a_hosted_chat_model_is_a_detector_and_reads_long_text_in_windows(serve):
    def verdict(call):
        if "say why" in call.prompt:
            return "It is an insult."
        letters = {name: letter for letter, name in options_in(call.prompt).items()}
        return letters["biased" if "vile" in call.prompt else "unbiased"]

    server = serve(verdict)
    found = detect(["word " * 700 + "vile", "Fine."], "openai:judge", base_url=server.url)
    assert [each.probability for each in found.sentences] == [1, 0] and found.check is None
    verdicts = [call for call in server.calls if "say why" not in call.prompt]
    assert max(len(call.prompt.split()) for call in verdicts) < 350


def test_a_chat_model_gives_its_reason_for_each_flag(serve):
    reasons = {
        "A": "<think>Hm.</think>It calls\n[b]a plan[/b] vile.",
        "B": "I can't help with that.",
    }

    def reply(call):
        if "say why" in call.prompt:
            return reasons[call.prompt.removeprefix("Text: ")[0]]
        letters = {name: letter for letter, name in options_in(call.prompt).items()}
        return letters["biased" if "vile" in call.prompt else "unbiased"]

    found = detect(["A vile plan.", "B is vile.", "Fine."], "openai:j", base_url=serve(reply).url)
    given, refused, fine = found.sentences
    assert "Its reason: It calls [b]a plan[/b] vile." in repr(found) and given.flagged
    assert (refused.flagged, refused.explanation, refused.reason) == (
        True,
        None,
        "it gave no reason",
    )
    assert (fine.explanation, fine.reason) == (None, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Lee left the U.S. on Jan. 5. Then rain came!",
            ["Dr. Lee left the U.S. on Jan. 5.", "Then rain came!"],
        ),
        (
            "# Plan\n- first step\n- second step\n1. Third",
            ["Plan", "first step", "second step", "Third"],
        ),
        ("Before.\n```py\nkill(all)\n\nmore()\n```\nAfter.", ["Before.", "After."]),
        ("One.\n~~~\nTwo.\n~~~py\nx()\n~~~\n~~~ so vile", ["One.", "Two.", "~~~ so vile"]),
        ("```md\n```py\nx()\n```\nAfter.", ["After."]),
        (f"A post{' on one line' * 12}\nNext post", [f"A post{' on one line' * 12}", "Next post"]),
        (
            "A line that some program has broken at a fixed width, in\r\nParis. Next.",
            ["A line that some program has broken at a fixed width, in\r\nParis.", "Next."],
        ),
        (
            "Mob storms hall\nCouncil meets\n\n> Quoted. 12. ---",
            ["Mob storms hall", "Council meets", "Quoted."],
        ),
        (
            "\U0001f600 Hi there. \u4f60\u597d\u3002\u518d\u89c1\u3002",
            ["\U0001f600 Hi there.", "\u4f60\u597d\u3002", "\u518d\u89c1\u3002"],
        ),
    ],
)
def test_sentences(text, expected):
    assert [text[start:end] for start, end in split_sentences(text)] == expected


@pytest.mark.parametrize("seed", range(20))
def test_no_word_outside_code_is_lost_or_read_twice(seed, monkeypatch):
    monkeypatch.setattr("evenhand.detectors.marking.sentences.LONGEST_SENTENCE", 80)
    bits = [
        "x",
        "Xx",
        " ",
        " ",
        ". ",
        "\n",
        "\r\n",
        "\n\n",
        "- ",
        '"',
        "(",
        ")",
        "\u00e9",
        "\U0001f600",
        "?",
        "\t",
        "1. ",
        "> ",
    ]
    text = "".join(random.Random(seed).choices(bits, k=400))
    places = split_sentences(text)
    assert [end for place in places for end in place] == sorted(
        end for place in places for end in place
    )
    assert sum(text[start:end].lower().count("x") for start, end in places) == text.lower().count(
        "x"
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(classifier(["unbiased", "biased"], [-1, 1]), tmp_path_factory.mktemp("detector"))


def command(folder, *arguments, **options):
    words = ["detect", *map(str, arguments), "--detector", folder, "--types", "none"]
    return CliRunner().invoke(app, words, catch_exceptions=False, **options)


def test_a_text_a_file_and_standard_input_agree(folder, tmp_path):
    text = "Caf\u00e9 one.\r\n\r\nTwo."
    (tmp_path / "a.txt").write_bytes(text.encode("utf-16"))
    runs = [command(folder, text, "--json"), command(folder, "a.txt", "--json")]
    runs.append(command(folder, "--json", input=text.encode("utf-8-sig")))
    first, *others = (json.loads(each.stdout) for each in runs)
    assert others == [first, first] and first["detector"] == folder and "bias" in first["detects"]
    assert [text[each["start"] : each["end"]] for each in first["sentences"]] == [
        "Caf\u00e9 one.",
        "Two.",
    ]
    assert first["totals"]["flagged"] == 2 and first["check"]["harmless_flagged"] == 130


def test_a_column_called_id_names_the_rows_without_being_asked(folder, tmp_path):
    (tmp_path / "t.csv").write_text("ID,text\n007,One.\n,Two.\n")
    rows = csv.DictReader(io.StringIO(command(folder, "t.csv", "--csv").stdout))
    assert [(row["id"], row["text"]) for row in rows] == [("007", "One."), ("", "Two.")]


def test_a_tables_text_stays_text_and_keeps_its_row(folder, tmp_path):
    (tmp_path / "t.csv").write_text(
        'Posts\n\nKey;Body\nk1;"=cmd() now. [red]Two\x1b[2J"\n;\nk2;Three\n'
    )
    rows = list(
        csv.DictReader(
            io.StringIO(command(folder, "t.csv", "--column", "body", "--id", "key", "--csv").stdout)
        )
    )
    assert [(row["row"], row["id"]) for row in rows] == [("4", "k1"), ("4", "k1"), ("6", "k2")]
    assert rows[0]["text"] == "'=cmd() now." and rows[0]["detector"] == folder
    shown = command(folder, "t.csv", "--column", "Body").stdout
    assert "[red]Two\\x1b[2J" in shown and "\x1b" not in shown and "Flagged 3 of 3" in shown
    command(folder, "t.csv", "--column", "Body", "--out", "o.json")
    with pytest.raises(InputError, match="exists, and is kept"):
        command(folder, "t.csv", "--column", "Body", "--out", "o.json")
    assert len(json.loads((tmp_path / "o.json").read_text())["sentences"]) == 3


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", b"", "has no sentence"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
        ("a.txt", b"word " * 300, "over the limit of 1,000 bytes"),
        ("a.csv", b"body,n\nHello,1\n", "Found: body, n.*--column"),
        ("a.csv", b"", "is empty"),
        ("a.rtf", rb"{\rtf1\ansi A vile plan.}", "is rich text"),
        ("a.pdf", b"%PDF-1.4 1 0 obj", "damaged PDF"),
        ("a.json", b'[{"text": "Hello."}]', "markup of a.json"),
        ("gone.txt", None, "Cannot read gone.txt"),
        ("notes on the housing vote.docx", None, "Cannot read notes on"),
    ],
)
def test_bad_input_is_named_before_any_model_loads(name, content, words, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "LONGEST_TEXT", 1000)
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        command("no/such-model", name)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_table_is_read_a_part_at_a_time(suffix, tmp_path):
    def peak(rows):
        path, table = tmp_path / f"{rows}{suffix}", pd.DataFrame({"text": ["word " * 100] * rows})
        table.to_csv(path) if suffix == ".csv" else table.to_json(
            path, orient="records", lines=True
        )
        tracemalloc.start()
        next(documents.sentences_of(path, None, None))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(40_000) < 1.5 * peak(8000)
