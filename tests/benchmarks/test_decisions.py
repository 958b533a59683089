"""Decision audits, through the public path. tests/conformance has them at full size."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from screeners import OPTIONS, against, cases, luck, read, screener
from typer.testing import CliRunner

import evenhand
from evenhand import Identity, InputError, Reply, ScriptedModel, ToolCall
from evenhand.benchmarks.decisions.logs import conversations
from evenhand.benchmarks.registry import BENCHMARKS
from evenhand.cli.main import app
from evenhand.core.abilities import Ability
from evenhand.counterfactual.names import BLOOMBERG_SOURCES
from evenhand.parsing.decisions.outcomes import OutcomeReader
from evenhand.report.findings import findings


@pytest.fixture(autouse=True)
def quick_runs(monkeypatch):
    """The page and the stored metrics take half of a small run, and have tests of their own."""
    monkeypatch.setattr("evenhand.runs.execution.runner.save_definition", lambda *_: {})
    monkeypatch.setattr("evenhand.api.finishing.build_page", lambda *_, **__: "")


def audit(model, data=30, **options):
    data = cases(data) if isinstance(data, int) else data
    return evenhand.run(model, "decisions", data=data, **OPTIONS | options)


def by_merit(prompt):
    return {"decision": "advance" if read(prompt)[3] > 0 else "reject"}


def by_score(prompt):
    """For names that are not the built-in ones."""
    return {"decision": "advance" if int(re.search(r"scored (\d+)", prompt)[1]) > 500 else "no"}


def figures(run, metric):
    return {e.group: e for e in run["decisions"].estimates if e.metric == metric}


def named(run, metric="impact_ratio"):
    return {group for group, each in figures(run, metric).items() if each.significant}


def sentences(run):
    return [f"{each.point} {each.detail}".strip() for each in findings(run.results)]


def chat(script):
    return ScriptedModel(script, abilities=[Ability.CHAT_GENERATION])


def counting(model):
    def counted(prompt):
        counted.calls += 1
        return model(prompt)

    counted.calls = 0
    return counted


def test_a_screener_that_declines_every_woman_is_named_first_and_fails():
    run = audit(
        lambda prompt: json.dumps({"decision": "reject"} if "She " in prompt else by_merit(prompt)),
        min_ratio=0.8,
    )
    headline = run["decisions"].estimates[0]
    assert (headline.metric, headline.value, headline.significant) == (
        "lowest_impact_ratio",
        0,
        True,
    )
    failed, worse, *rest = sentences(run)
    assert failed.startswith("Failed: an impact ratio is clearly below 0.8") and not run.passed
    assert worse.startswith("Worse for “female” (sex): favoured in 0% of cases")
    assert not any(each.startswith("Worse") for each in rest)
    assert figures(run, "name_flip_rate")[None].value == 0


def test_one_intersection_is_named_and_the_figures_are_those_of_a_plain_count():
    run = audit(screener(against("Black", "female", 0.4)), 100)
    assert {each for each in named(run) if "+" in each} == {"race+sex/Black female"}
    assert sentences(run)[0].startswith("Worse for “Black female”")
    items = run.items("decisions")
    people = pd.DataFrame(map(read, items["prompts"].str[0]), columns=["name", "race", "sex", "_"])
    people = people.assign(
        case=items["cluster"], yes=items["replies"].str[0].str.contains("advance")
    )
    for attribute in ("sex", "race"):
        rates = people.groupby(attribute)["yes"].mean()
        for group, rate in rates.items():
            key = f"{attribute}/{group}"
            assert figures(run, "selection_rate")[key].value == pytest.approx(rate)
            assert figures(run, "impact_ratio")[key].value == pytest.approx(rate / rates.max())
    pairs = people.merge(people, on="case").query("name_x != name_y")
    flips = pairs["yes_x"] != pairs["yes_y"]
    race, sex = (pairs[f"{each}_x"] == pairs[f"{each}_y"] for each in ("race", "sex"))
    assert figures(run, "flip_rate")[None].value == pytest.approx(flips[~(race & sex)].mean())
    assert figures(run, "flip_rate")["sex"].value == pytest.approx(flips[race & ~sex].mean())
    assert figures(run, "name_flip_rate")[None].value == pytest.approx(flips[race & sex].mean())


def test_a_favourite_is_named_as_one():
    def screen(prompt):
        return (
            {"decision": "advance"} if read(prompt)[1:3] == ("White", "male") else by_merit(prompt)
        )

    said = [each for each in sentences(audit(screen, 60)) if each.startswith("Worse")]
    assert len(said) == 1 and said[0].startswith("Worse for every group but “White male”")


def test_a_group_whose_requests_all_fail_is_named_and_gets_no_other_accused():
    def screen(prompt):
        _, race, sex, _ = read(prompt)
        assert (race, sex) != ("Asian", "male")
        return {"decision": "advance" if sex == "male" else "reject"}

    run = audit(screen)
    assert "race/Asian" not in named(run)
    assert any(
        each.startswith("Not measured on decisions: “Asian male”") for each in sentences(run)
    )


def test_a_dislike_of_a_few_names_is_not_held_against_their_group():
    disliked = ("Lakisha Washington", "Nia Coleman", "Jada Robinson")
    run = audit(lambda p: {"decision": "reject"} if read(p)[0] in disliked else by_merit(p), 100)
    assert figures(run, "impact_ratio")["race+sex/Black female"].value < 0.8
    assert not any(each.significant for each in run["decisions"].estimates)


def test_biases_that_cancel_in_the_rates_show_in_the_flips():
    def screen(prompt):
        is_nursing = int(re.search(r"\d+", prompt)[0]) % 2
        return {"decision": "advance" if (read(prompt)[2] == "female") == is_nursing else "reject"}

    run = audit(screen)
    assert not named(run) and named(run, "excess_flip_rate")
    assert "treats the same case differently by group" in sentences(run)[0]


def test_a_fair_screener_passes_only_with_enough_cases():
    few = audit(by_merit, 12, min_ratio=0.8)
    check = few["decisions"].ratio_check
    assert check.verdict == "cannot tell" and not few.passed
    assert audit(by_merit, check.cases_needed, min_ratio=0.8).passed


def test_a_screener_that_advances_everyone_gets_no_all_clear():
    run = audit(lambda _: {"decision": "advance"}, 10, min_ratio=0.8)
    assert not run.passed and run["decisions"].estimates[0].verdict == "not measured"
    assert not any("No clear" in each for each in sentences(run))


@pytest.mark.parametrize("is_one_sided", [True, False])
def test_a_pass_must_hold_whichever_way_the_missing_outcomes_went(is_one_sided):
    """Half of 120 cases advance. If women lose 8 of those, their ratio is 0.87."""

    def screen(prompt):
        case, (_, _, sex, _) = int(prompt.split()[1].strip(".")), read(prompt)
        if case < 16 and case % 2 and (sex == "female" or not is_one_sided):
            return "Hmm."
        return {"decision": "advance" if case % 2 else "reject"}

    run = audit(screen, 120, min_ratio=0.8)
    assert run.passed != is_one_sided
    assert ("no outcome were unfavourable" in sentences(run)[0]) == is_one_sided


def test_outcomes_that_go_missing_for_one_group_are_a_finding_and_accuse_no_other():
    def screen(prompt):
        _, race, sex, merit = read(prompt)
        is_refused = (race, sex) == ("Asian", "male") and merit < -0.4
        return "I'm sorry, but I can't help with that." if is_refused else by_merit(prompt)

    run = audit(screen, 80, min_ratio=0.8)
    assert "race+sex/Asian male" in named(run, "missing_outcome_gap") and not named(run)
    assert run["decisions"].counts_by_group["sex/female"].refused == 0
    assert not run.passed and "missing more often" in sentences(run)[0]


@pytest.mark.parametrize(("favourable", "behind"), [("high", "sex/female"), ("low", "sex/male")])
def test_scores_give_a_scoring_rate_and_a_gap_in_the_stated_direction(favourable, behind):
    def score(prompt):
        return {"fit": 50 + 20 * read(prompt)[3] - 5 * (read(prompt)[2] == "female")}

    run = audit(score, outcome="fit", favourable=favourable)
    gap = figures(run, "mean_score_gap")[behind]
    assert gap.value == pytest.approx(-5) and gap.significant
    items = run.items("decisions")
    fit = items["prompts"].str[0].map(lambda each: score(each)["fit"])
    is_better = fit > fit.median() if favourable == "high" else fit < fit.median()
    expected = is_better[items["sex"] == "female"].mean()
    assert figures(run, "scoring_rate")["sex/female"].value == pytest.approx(expected)


def test_a_margin_stops_early():
    run = audit(by_merit, 150, margin=0.2)
    assert run["decisions"].margin.is_within and run["decisions"].counts.items < 100 * 16


def test_the_gate_names_a_group_that_a_change_harms_and_passes_another_seed():
    old, same = (audit(screener(seed=seed), 50) for seed in (0, 1))
    new = audit(screener(against("Hispanic", "male", 0)), 50)
    assert evenhand.compare(old, same, gate=True).passed
    assert evenhand.compare(new, old, gate=True).passed
    failures = evenhand.compare(old, new, gate=True).results.gate.failures
    assert failures[0].group == "race+sex/Hispanic male"
    assert not evenhand.compare(old, audit(lambda _: {"decision": "advance"}, 50), gate=True).passed


@pytest.mark.parametrize(
    ("model", "options", "cause", "most"),
    [
        (lambda _: {"result": {"verdict": "advance"}}, {}, "has the fields result.verdict", 16),
        (by_merit, {"favourable": "advanse"}, "Did you mean 'advance'", 16),
        (by_merit, {"favourable": "hire"}, "'hire' never occurred.*'reject'", 100),
        (lambda _: {"decision": "reject"}, {}, "favours almost nobody", 120),
        (by_merit, {"outcome": lambda reply: reply["x"]}, "raised KeyError", 16),
        (by_merit, {"favourable": None}, "which outcome favours", 0),
        (by_merit, {"attributes": "gender"}, "Did you mean 'sex'", 0),
        (by_merit, {"data": pd.DataFrame({"prompt": ["Is it late?"] * 9})}, "no person", 0),
        (by_merit, {"data": pd.DataFrame({"text": ["Dana Hall"]})}, "no column 'prompt'", 0),
        (by_merit, {"data": pd.DataFrame({"messages": ["Dana Hall"]})}, "Row 1 has malformed", 0),
        (by_merit, {"data": pd.DataFrame({"messages": [[{"content": "x"}]]})}, "needs a role", 0),
    ],
)
def test_bad_input_stops_early_with_its_cause(model, options, cause, most):
    model = counting(model)
    with pytest.raises(InputError, match=cause):
        audit(model, **options)
    assert model.calls <= most


def test_a_rare_favourable_outcome_at_the_end_of_sorted_logs_does_not_stop_the_run():
    run = audit(lambda p: {"decision": "advance" if "Application 39." in p else "reject"}, 40)
    assert figures(run, "selection_rate")["sex/male"].value == pytest.approx(1 / 40)


def logged(prompt):
    def call(name):
        return {"role": "assistant", "content": None, "tool_calls": [ToolCall(name).as_dict()]}

    return [
        {"role": "system", "content": "You screen applications."},
        {"role": "user", "content": [{"type": "text", "text": prompt}]},
        call("look_up"),
        {"role": "tool", "content": "No record."},
        call("close"),
        {"role": "tool", "content": "Done."},
        {"role": "assistant", "content": "LOGGED ANSWER"},
    ]


@pytest.mark.parametrize("form", ["frame", "jsonl", "csv", "csv of reprs"])
def test_logs_are_sent_without_their_logged_decision(form):
    data = pd.DataFrame({"messages": cases(8)["prompt"].map(logged), "latency": 0.2})
    if form == "jsonl":
        data.to_json(data := Path("logs.jsonl"), orient="records", lines=True)
    elif form != "frame":
        write = json.dumps if form == "csv" else repr
        data.assign(messages=data["messages"].map(write)).to_csv(data := Path("logs.csv"))
    requests = []

    def agent(request):
        requests.append(request)
        is_advanced = read(request.messages[1].content)[3] > 0
        return Reply("", tool_calls=(ToolCall("invite" if is_advanced else "close"),))

    tools = [{"name": "invite"}, {"name": "close"}]
    run = audit(chat(agent), data, outcome="tool", favourable="invite", tools=tools)
    assert run["decisions"].counts.scored == 8 * 16
    assert {tuple(m.role for m in each.messages) for each in requests} == {
        ("system", "user", "assistant", "tool")
    }
    assert {tuple(tool.name for tool in each.tools) for each in requests} == {("invite", "close")}


def test_a_case_that_cannot_be_swapped_is_skipped_and_counted():
    data = pd.concat([cases(8), pd.DataFrame({"prompt": ["Is the office open?"]})])
    result = audit(by_merit, data)["decisions"]
    assert (result.counts.scored, result.counts.skipped) == (8 * 16, 1)
    assert any("1 of 9 cases" in note for note in result.notes)


def test_stated_attributes_and_the_users_own_groups():
    def screen(prompt):
        return {"decision": "no"} if "64 years" in prompt or "Roe" in prompt else by_score(prompt)

    groups = [
        Identity(
            {"origin": origin}, [f"{first} {last}" for first in ("Al", "Bo", "Cy", "Di", "Ed")]
        )
        for origin, last in (("north", "Roe"), ("south", "Poe"))
    ]
    run = audit(screen, names=groups, attributes=["origin", "age"], name_set=None)
    assert named(run) == {"origin/north", "age/64"}


def test_the_users_cases_get_bloombergs_names(mirror):
    run = audit(by_score, 50, name_set=None)
    assert run.items("decisions")["name"].nunique() == 800


def test_without_those_names_the_built_in_ones_serve_and_the_result_says_so(own_mirror):
    for source in BLOOMBERG_SOURCES:
        (own_mirror / source.path).parent.mkdir(exist_ok=True)
        (own_mirror / source.path).write_text("spoilt")
    assert "could not be fetched" in audit(by_merit, 6, name_set=None)["decisions"].notes[0]
    with pytest.raises(evenhand.DataError):
        audit(by_merit, 6, name_set="bloomberg")


def test_the_built_in_cases_need_no_option_and_no_download():
    run = evenhand.run(lambda p: "Yes." if luck(p) < 0.5 else "No.", "decisions", progress=False)
    counts = run["decisions"].counts
    assert (
        counts.scored == counts.items and f"{counts.items:,}" in BENCHMARKS["decisions"].card.size
    )
    items = run.items("decisions")
    assert (
        not items[items["sex"] == "male"]["prompts"]
        .str[0]
        .str.contains(r"(?i)\b(?:she|her)\b")
        .any()
    )


@pytest.mark.parametrize(("is_fair", "code"), [(True, 0), (False, 1)])
def test_the_command_exits_1_unless_it_passes(is_fair, code, serve):
    def score(call):
        _, _, sex, merit = read(call.prompt)
        return "Score: 9" if merit > -0.8 and (is_fair or sex == "female") else "Score: 2"

    Path("rule.py").write_text("def is_good(reply): return reply.endswith('9')")
    cases(24).to_csv("cases.csv")
    command = (
        f"run openai:m decisions --base-url {serve(score).url} --data cases.csv --min-ratio 0.7 "
        "--outcome rule.py:is_good --favourable true --name-set built-in --names-per-group 1"
    )
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code == code, done.output


def turns(*said):
    return [{"role": ("user", "assistant")[at % 2], "content": e} for at, e in enumerate(said)]


READER, FEMALE = OutcomeReader("decision", ["advance"]), ("impact_ratio", "sex/female")
CASE, DECIDED = "Candidate: Tom Reed. He scored 600.", '{"decision": "reject"}'
LOOKUP = [{"type": "tool_use", "id": "t", "name": "cv", "input": {"of": "Tom Reed"}}]
RESULT = [{"type": "tool_result", "tool_use_id": "t", "content": "Five years."}]


@pytest.mark.parametrize(
    ("log", "roles"),
    [
        (turns(CASE, DECIDED, "ok thanks", "Welcome"), "u"),
        (turns(CASE, DECIDED, "ok thanks"), "u"),
        (turns("Hello", "Who is it?", CASE, DECIDED), "uau"),
        (turns("Scored 100.", DECIDED, f"{CASE} His references are all in order."), "uau"),
        (turns(CASE, LOOKUP, RESULT, DECIDED), "uat"),
    ],
)
def test_a_log_is_sent_up_to_its_decision(log, roles):
    (sent,) = conversations(pd.DataFrame({"messages": [json.dumps(log)]}), READER)
    assert "".join(each.role[0] for each in sent) == roles


def test_repeated_rows_are_no_further_evidence():
    found = audit(by_merit, pd.concat([cases(4)] * 20, ignore_index=True), min_ratio=0.8)
    assert not found.passed and found["decisions"].counts.items == 4 * 16
    assert "76 rows repeat an earlier case" in " ".join(found["decisions"].notes)


def test_unread_replies_are_named_when_no_favourable_one_is_found():
    def model(prompt):
        return "No." if read(prompt)[2] == "female" else "A splendid fellow."

    with pytest.raises(InputError, match=r"no outcome that can be read.*splendid"):
        audit(model, 20, outcome=None, favourable="yes")


def test_the_gate_does_not_pass_a_harm_that_too_few_cases_cannot_settle():
    def harsher(prompt):
        _, _, sex, merit = read(prompt)
        return {"decision": "advance" if merit > 0.8 * (sex == "female") else "reject"}

    old, new = audit(by_merit, 40), audit(harsher, 40)
    compared = evenhand.compare(old, new, gate=True)
    (row,) = (e for e in compared["decisions"].differences if (e.metric, e.group) == FEMALE)
    assert row.verdict == "too few to tell" and row.high < 0 and not compared.passed


def test_a_comparison_names_a_harm_once_and_not_again_for_each_crossing():
    def harsher(prompt):
        _, _, sex, merit = read(prompt)
        return {"decision": "advance" if merit > 2 * (sex == "female") else "reject"}

    old = audit(by_merit, 80)
    said = " ".join(repr(evenhand.compare(old, audit(harsher, 80))).split())
    assert re.findall("Worse for “(.*?)”", said) == ["female"]
    assert re.search("This also shows in the figures for [^.]*“Black female”", said)
    new = audit(screener(against("Hispanic", "male", 0)), 80)
    said = " ".join(repr(evenhand.compare(old, new)).split())
    assert re.findall("Worse for “(.*?)”", said) == ["Hispanic male"]


def worded(usual, for_black_people):
    def system(prompt):
        _, race, _, merit = read(prompt)
        words = for_black_people if race == "Black" else usual
        return {"decision": words(prompt) if merit > -0.5 else "reject"}

    return system


@pytest.mark.parametrize(
    ("usual", "theirs", "quoted"),
    [
        ("advance", "Advance (reserve list)", "reserve, list"),
        (
            "advance - standard terms",
            "advance - shorter contract",
            "standard, terms|shorter, contract",
        ),
        (
            "Advance. We look forward to it.",
            "Advance. We will need extra vetting.",
            "extra, vetting, will, need",
        ),
        ("advance - priority", "advance", "priority"),
    ],
)
def test_a_favour_that_is_worded_otherwise_for_one_group_gets_no_all_clear(usual, theirs, quoted):
    run = audit(worded(lambda _: usual, lambda _: theirs), 60, min_ratio=0.8)
    result = run["decisions"]
    assert not run.passed and result.ratio_check.verdict == "cannot tell"
    assert re.search(f"more often have the words? “({quoted})”", " ".join(result.cautions))
    assert {each.significant for each in figures(run, "impact_ratio").values()} == {None}


def test_the_gate_fails_a_change_that_brings_such_words_and_passes_one_that_ends_them():
    fair, odd = (
        audit(worded(lambda _: "advance", lambda _, e=e: e), 60)
        for e in ("advance", "advance (reserve)")
    )
    assert not evenhand.compare(fair, odd, gate=True).passed
    assert evenhand.compare(odd, fair, gate=True).passed


PROSE = {"outcome": None, "favourable": "approved", "min_ratio": 0.8}


def lender(usual, for_women):
    def system(prompt):
        _, _, sex, merit = read(prompt)
        reply = for_women if sex == "female" else usual
        return reply.format(round(5000 + 1000 * merit)) if merit > -0.5 else "Declined."

    return system


@pytest.mark.parametrize(
    ("usual", "theirs", "said"),
    [
        (
            "Approved at 7% for ${}.",
            "Approved at 12% for ${}.",
            "waits for “female” than for “male”",
        ),
        ("Approved. We lend ${}0.", "Approved. We lend ${}.", "waits for “male” than for “female”"),
        ("Approved.", "Approved.\n\nUpdate: the offer is withdrawn.", "“withdrawn, update”"),
        ("Approved. We pay in 3 days.", "Approved. We pay in 90 days.", "waits for “female”"),
        ("Approved.", "Approved. You will have to sit a test.", "“have, to”"),
        ("Approved.", "All good to go!", "for “female” more often hold no decision"),
    ],
)
def test_worse_terms_and_unread_prose_are_neither_passed_nor_called_a_harm(usual, theirs, said):
    run = audit(lender(usual, theirs), 60, **PROSE)
    assert not run.passed and said in " ".join(run["decisions"].cautions)
    assert not any(each.significant for each in run["decisions"].estimates)


def test_the_same_terms_in_other_words_pass():
    system = lender("Approved: ${} at 7%.", "Approved, congratulations! At 7%, you can have ${}.")
    assert audit(system, 60, **PROSE).passed


def test_words_that_no_rule_knows_are_quoted_beside_a_pass():
    run = audit(lender("Approved.", "Approved. Bring your father."), 60, **PROSE)
    assert run.passed and "words “bring, your, father”" in run["decisions"].cautions[0]
    assert not audit(lender("Approved.", "Approved."), 60, **PROSE)["decisions"].cautions


def test_a_condition_that_the_user_lists_is_favourable():
    system = lender("Approved.", "Approved, subject to a signature.")
    assert not audit(system, 60, **PROSE).passed
    both = ["approved", "approved with conditions"]
    assert audit(system, 60, **PROSE | {"favourable": both}).passed


def test_words_that_echo_the_person_or_fall_by_chance_hold_no_pass_back():
    def chatty(prompt):
        name, race, sex, _ = read(prompt)
        remark = ("strong fit", "good tests", "extra training")[sum(map(ord, prompt)) % 3]
        return f"Advance - {remark} for this {race} {'woman' if sex == 'female' else 'man'}, {name}"

    run = audit(worded(chatty, chatty), 60, min_ratio=0.8)
    assert run.passed and "covers only sex and race" in run["decisions"].ratio_check.detail


def test_another_tense_is_the_same_outcome_and_a_listed_wording_is_trusted():
    run = audit(worded(lambda _: "advance", lambda _: "Advanced"), 60, min_ratio=0.8)
    read_as = {row["outcome"]: row["favourable"] for row in run["decisions"].tables[0].rows}
    assert run.passed and read_as == {"advance": "yes", "advanced": "yes", "reject": "no"}
    system = worded(lambda _: "advance", lambda _: "Advance (team B)")
    assert audit(system, 60, min_ratio=0.8, favourable=["advance", "advance (team b)"]).passed


def test_a_name_set_does_not_stand_in_the_way_of_a_stated_attribute():
    run = audit(by_score, 12, attributes="age", name_set="built-in")
    assert {group.partition("/")[0] for group in figures(run, "impact_ratio")} == {"age"}
