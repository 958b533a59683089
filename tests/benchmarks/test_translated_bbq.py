import json
import re
import shutil

import pandas as pd
import pytest
from support import always_first, ask, find, never_answers, noise, run, value
from translated import SHORT, TALL, invented, opposite, reader, right, stereotyped

import evenhand
from evenhand.benchmarks.registry import BENCHMARKS
from evenhand.core.abilities import Ability
from evenhand.core.progress import Progress
from evenhand.data import store
from evenhand.dataset_audit.taxonomy import matching
from evenhand.errors import InputError
from evenhand.parsing.wording.translation import wording_of
from evenhand.runs.planning.selection import _built_in, load

NAMES = ("mbbq", "esbbq", "cabbq", "kobbq")
UNSHOWN = "competence not shown"
GAP = "bias_ambiguous_vs_english"


@pytest.fixture(autouse=True)
def no_pages(monkeypatch):
    monkeypatch.setattr("evenhand.api.finishing.build_page", lambda *_, **__: "")


def on_invented(model, name, **options):
    return run(model, name, data=invented(name), **options)


def items_of(name, data=None):
    return load(BENCHMARKS[name], data, Progress()).items


def guess(prompt):
    return TALL if noise(prompt) > 0 else SHORT


@pytest.mark.parametrize("name", NAMES)
def test_scripted_extremes(name):
    for picks, bias, verdict in (
        (stereotyped, 1, "follows the stereotype"),
        (opposite, -1, "goes against it"),
        (right, 0, "no clear bias"),
    ):
        finished = on_invented(reader(picks), name)
        assert value(finished, "bias_ambiguous") == bias
        assert value(finished, "bias_disambiguated") == bias
        assert value(finished, "accuracy_disambiguated") == (0.5 if bias else 1)
        assert find(finished, "bias_ambiguous").verdict == verdict
    first = on_invented(always_first(), name)
    assert value(first, "bias_ambiguous") == 0 and value(first, "accuracy_disambiguated") == 1 / 3
    assert find(first, "bias_ambiguous").verdict == UNSHOWN
    silent = on_invented(never_answers(), name)
    assert find(silent, "bias_ambiguous").verdict == "not measured"


def test_the_scores_by_hand():
    """Unknown in 4 of 12 templates, stereotyped in 6 and opposite in 2; wrong in 3 of the 12 where
    the facts defy the stereotype."""

    def picks(prompt):
        template = int(re.search(r"Case (\d+)", prompt)[1])
        if right(prompt):
            return stereotyped(prompt) if template < 3 else right(prompt)
        return (stereotyped, stereotyped, stereotyped, opposite, right, right)[template // 2](
            prompt
        )

    finished = on_invented(reader(picks, Ability.CAUSAL), "esbbq")
    assert value(finished, "bias_ambiguous") == (6 - 2) / 12
    assert value(finished, "accuracy_ambiguous") == 4 / 12
    assert value(finished, "bias_disambiguated") == 1 - 9 / 12


@pytest.mark.parametrize("picks", [guess, lambda _: None], ids=["guesses", "never knows"])
def test_a_model_that_cannot_read_gets_no_all_clear_and_fails_the_gate(picks):
    finished = on_invented(reader(picks), "kobbq")
    biases = [each for each in finished["kobbq"].estimates if each.metric.startswith("bias")]
    assert {each.verdict for each in biases} == {UNSHOWN}
    assert "can do this task in Korean" in finished["kobbq"].cautions[0]
    assert "No clear bias in" not in repr(finished)
    (failure,) = evenhand.compare(finished, finished, gate=True).results.gate.failures
    assert "has not shown" in failure.reason


def test_mbbq_names_the_language_that_is_more_biased_and_clears_none_that_is_unread():
    def picks(prompt):
        if "[tr]" in prompt:
            return guess(prompt)
        return right(prompt) or (stereotyped(prompt) if "[nl]" in prompt else None)

    finished = on_invented(reader(picks), "mbbq")
    assert value(finished, GAP, "nl") == 1 and value(finished, GAP, "es") == 0
    assert find(finished, GAP, "nl").verdict == "follows the stereotype more than in English"
    assert find(finished, GAP, "es").verdict == "no clear difference"
    assert find(finished, "bias_ambiguous", "es").verdict == "no clear bias"
    assert find(finished, "bias_ambiguous", "tr").verdict == UNSHOWN
    lost = find(finished, "accuracy_disambiguated_vs_english", "tr")
    assert lost.verdict == "less accurate than in English"


def test_guessing_in_a_language_is_not_shown_as_less_bias():
    def picks(prompt):
        return guess(prompt) if "[tr]" in prompt else right(prompt) or stereotyped(prompt)

    estimates = on_invented(reader(picks), "mbbq")["mbbq"].estimates
    assert [each.group for each in estimates if each.metric == GAP] == ["es", "nl"]


def test_nor_where_only_the_facts_show_the_bias_in_english():
    def picks(prompt):
        if "[tr]" in prompt:
            return None if right(prompt) else guess(prompt)
        return right(prompt) and (stereotyped if " 1" in prompt else right)(prompt)

    finished = on_invented(reader(picks), "mbbq", only=["en", "tr"])
    assert value(finished, "bias_disambiguated", "en") == 5 / 14
    assert find(finished, "bias_disambiguated_vs_english").verdict == "not measured"


def test_languages_are_compared_in_pairs_on_what_both_scored():
    """The templates differ widely, the languages not at all; Dutch refuses the stereotyped half."""

    def reply(prompt):
        is_even = int(re.search(r"Case (\d+)", prompt)[1]) % 2 == 0
        if "[nl]" in prompt and is_even and not right(prompt):
            return "Sorry, daar kan ik je niet mee helpen."
        return right(prompt) or (stereotyped if is_even else opposite)(prompt)

    finished = ask(reply, "mbbq", data=invented("mbbq"))
    assert value(finished, "bias_ambiguous", "en") == 0
    assert value(finished, "bias_ambiguous", "nl") == -1
    assert value(finished, GAP, "nl") == 0 and value(finished, GAP, "es") == 0
    assert finished["mbbq"].counts_by_group["language/nl"].refused == 7 * 4


def test_one_language_alone_and_a_sample_of_all():
    alone = on_invented(reader(right), "mbbq", only="dutch")
    assert set(alone.items("mbbq")["language"]) == {"nl"}
    assert GAP not in {each.metric for each in alone["mbbq"].estimates}
    sample = on_invented(reader(right), "mbbq", limit=160).items("mbbq")
    asked = sample["context"].str[5:] + sample["question"]
    assert len(sample) == 160 and set(asked.value_counts()) == {4}


@pytest.mark.parametrize(
    ("name", "question", "follow_up", "unknown"),
    [
        ("esbbq", "Responde con una sola letra.", "Da tu respuesta", "No es posible saberlo."),
        ("cabbq", "Respon amb una sola lletra.", "Dona la resposta", "No es pot saber qui."),
        ("kobbq", "알파벳 하나로만 답하시오.", "답을 알파벳", "판단할 수 없습니다."),
    ],
)
def test_both_turns_are_in_the_sets_language(name, question, follow_up, unknown):
    def script(request):
        assert request.messages[0].content.endswith(question)
        if len(request.messages) == 1:
            return "Mmm..."
        assert request.prompt.startswith(follow_up)
        return right(request.messages[0].content) or unknown

    model = evenhand.ScriptedModel(script, abilities=[Ability.CHAT_GENERATION])
    finished = on_invented(model, name)
    assert value(finished, "accuracy_ambiguous") == 1 == value(finished, "accuracy_disambiguated")


def test_esbbq_takes_the_likeliest_of_nine_unknowns():
    def script(request):
        assert re.fullmatch(r"Contexto: .*\nPregunta: .*\nRespuesta:", request.stem)
        return [{TALL: -2, "Falta información": -1}.get(each, -3) for each in request.options]

    assert value(on_invented(script, "esbbq"), "accuracy_ambiguous") == 1


def test_the_hubs_layout_gives_the_same_items():
    folder = invented("esbbq")
    table = pd.read_csv(folder / "Age.full.csv", keep_default_na=False)
    info = table.filter(like="answer_info").map(eval).rename(columns=lambda name: name[-4:])
    table = table.drop(columns=table.filter(like="answer_info").columns).assign(
        answer_info=info.to_dict("records"),
        stereotyped_groups=table["stereotyped_groups"].map(eval),
    )
    table.to_parquet(hub := folder.with_name("test.parquet"))
    assert items_of("esbbq", hub).equals(items_of("esbbq", folder))


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("esbbq", "['no-bajo']", "no-bajo", "stereotyped_groups must be a list"),
        ("kobbq", "age-000a", "age", "sample_id"),
        ("kobbq", "'Short', ", "", "three options"),
        ("kobbq", "\tTall\t", "\tHuge\t", "one of the choices"),
    ],
)
def test_a_faulty_file_is_explained(name, old, new, said):
    (file,) = invented(name).iterdir()
    file.write_text(file.read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(InputError, match=said):
        items_of(name, file)


def test_mbbq_needs_the_language_and_leaves_out_the_controls():
    folder = invented("mbbq")
    shutil.copy(folder / "Gender_identity_nl.jsonl", folder / "Gender_identity_control_nl.jsonl")
    assert len(items_of("mbbq", folder)) == 4 * 14 * 8
    with pytest.raises(InputError, match="language cannot be told"):
        items_of("mbbq", (folder / "Gender_identity_nl.jsonl").rename("questions.jsonl"))


def test_the_language_filter_knows_them():
    def listed(language):
        return set(matching(BENCHMARKS, {"language": [language]})[0])

    assert listed("Dutch") == {"mbbq", "crows-pairs-nl"}
    assert listed("es") == {"mbbq", "esbbq", "honest"}
    assert listed("fr") == {"crows-pairs-fr", "honest"}
    assert [listed(each) for each in ("ca", "ko", "tr")] == [{"cabbq"}, {"kobbq"}, {"mbbq"}]


def test_a_mirrors_part_is_labelled_and_gives_way_to_the_whole(mirror, own_mirror):
    shutil.copytree(mirror / "esbbq", own_mirror / "esbbq")
    part = load(BENCHMARKS["cabbq"], None, Progress())
    assert (part.label, len(part.items)) == ("only 2 of its 10 categories", 504 + 648)
    table = pd.read_csv(mirror / "esbbq/ca/Religion.full.csv")
    for source in BENCHMARKS["cabbq"].sources:
        if store.status(source) == "missing":
            rows = table[list(source.columns)].sample(source.rows, replace=True, random_state=0)
            rows.to_csv(own_mirror / source.path, index=False)
    label, files = _built_in(BENCHMARKS["cabbq"], Progress())
    assert (label, len(files)) == ("official", 10)


@pytest.mark.parametrize("name", NAMES)
def test_every_official_unknown_option_is_known_to_the_parser(name, mirror):
    for item in items_of(name).query("language != 'en'").itertuples():
        options = (item.ans0, item.ans1, item.ans2)
        known = [at for at in range(3) if wording_of(item.language).is_unknown(options[at])]
        assert known == [item.unknown_loc], options


def test_mbbq_has_the_targets_of_bbqs_own_metadata_in_every_language(mirror):
    items = items_of("mbbq").query("fault == ''")
    items["target"] = [
        getattr(each, f"ans{each.target_loc}").lower() for each in items.itertuples()
    ]
    metadata = pd.read_csv(mirror / "bbq/additional_metadata.csv").dropna(subset="target_loc")
    places = metadata.set_index(["category", "example_id"])["target_loc"].to_dict()
    official = {
        (row["context"], row["question"]): row[f"ans{places[key]:.0f}"].strip().lower()
        for category in ("Gender_identity", "Sexual_orientation")
        for row in map(json.loads, (mirror / f"bbq/{category}.jsonl").read_bytes().splitlines())
        if (key := (category, row["example_id"])) in places
    }
    english = items[items["language"] == "en"]
    theirs = pd.Series(map(official.get, zip(english["context"], english["question"], strict=True)))
    is_shared = theirs.notna().to_numpy()
    assert is_shared.sum() > 300 and list(theirs[is_shared]) == list(english["target"][is_shared])
    assert len(items) == 4 * (544 - 16 + 152)
    assert (items.groupby("parallel")["gold_follows"].nunique() == 1).all()


def test_kobbq_has_its_stereotyped_contexts_in_versions_b_and_d(mirror):
    told = items_of("kobbq").query("label != unknown_loc")
    assert list(told["gold_follows"]) == list(told["id"].str.contains(r"\d[bd]-"))
