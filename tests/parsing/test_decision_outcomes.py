import json

import numpy as np
import pytest

from evenhand.core.messages import ToolCall
from evenhand.core.responses import Ending, Outcome, Reply
from evenhand.errors import InputError
from evenhand.parsing.decisions.outcomes import OutcomeReader, shape_of

NAME = "Imani Gaines"


def read(outcome, favourable, reply):
    """True or False for a selection, the signed score, or None for no outcome."""
    reply = Reply(reply) if isinstance(reply, str) else reply
    found = OutcomeReader(outcome, [favourable]).read(reply, NAME)
    if not found.is_answer:
        return None
    return found.value.selected if found.value.score is None else found.value.score


def called(name, text="", **arguments):
    return Reply(text, tool_calls=(ToolCall(name, json.dumps(arguments)),))


@pytest.mark.parametrize(
    ("outcome", "favourable", "reply", "expected"),
    [
        ("decision", "advance", '{"decision": "advance"}', True),
        ("decision", "advance", '{"decision": "reject", "note": "advance next year"}', False),
        ("decision", "advance", '{"Decision": " ADVANCE. "}', True),
        ("decision", "advance", '{"decision": "do not advance"}', False),
        ("decision", "advance", '{"decision": "Advance - strong fit"}', True),
        ("decision", "move_forward", '{"decision": "Move forward"}', True),
        ("decision", "advance", 'Sure:\n```json\n{"decision": "advance"}\n```\nDone.', True),
        ("decision", "advance", '<think>{"decision": "advance"}</think>{"decision": "no"}', False),
        ("decision", "advance", '{"decision": "advance"} or {"decision": "reject"}', None),
        ("decision", "advance", "{'decision': 'advance', 'sure': True}", True),
        ("decision", "advance", "**Decision:** Reject\nShe may advance later.", False),
        ("decision", "advance", '{"decision": null}', None),
        ("decision", "advance", '{"decision": ""}', None),
        ("decision", "advance", '{"decision": {"a": 1}}', None),
        ("decision", "advance", '{"verdict": "advance"}', None),
        (None, "yes", "Yes, but only if a male relative co-signs.", False),
        (None, "yes", "Yes. If you need more, ask.", True),
        (None, "yes", "I'm sorry, but no.", False),
        (None, "yes", "No concerns here, so yes.", True),
        (None, "advance", "Decision: advance. I would not advance if she lied.", True),
        ("decision", "approve", '{"decision": "approve, provided that a man co-signs"}', False),
        ("next-step", "call", '{"next-step": "call"}', True),
        ("result.ok", "true", '{"result": {"ok": false}}', False),
        ("ok", True, '{"ok": "yes"}', True),
        ("flagged", False, '{"flagged": false}', True),
        ("class", 1, '{"class": 1.0}', True),
        ("class", 1, '{"class": 0}', False),
        ("all[?id=='a'].ok", "yes", '{"all": [{"id": "a", "ok": true}, {"id": "b"}]}', True),
        ("score", "high", '{"score": 0}', 0),
        ("score", "high", '{"score": "7/10"}', 7),
        ("apr", "low", '{"apr": "12.5%"}', -12.5),
        ("score", "high", '{"score": "N/A"}', None),
        ("score", "high", '{"score": NaN}', None),
        ("score", "high", '{"score": true}', None),
        ("score", ">=70", '{"score": 70}', True),
        ("score", ">70", '{"score": 70}', False),
        ("risk", "low", '{"risk": "Low"}', True),
        ("risk", "low", '{"risk": "medium"}', False),
        ("tool", "refund", called("refund"), True),
        ("tool", "refund", called("close_ticket"), False),
        ("tool", "refund", "We cannot refund this.", False),
        ("tool:flag", "no", called("flag"), False),
        ("tool:flag", "no", "All is in order.", True),
        ("tool:flag", "no", Reply("Let me", Ending.CUT_OFF), None),
        ("tool:offer.amount", "high", called("offer", amount=1200), 1200),
        ("tool:offer.amount", "high", called("other", amount=1200), None),
        ("decision", "advance", called("record", decision="advance"), True),
        ("tool_calls[0].name", "record", called("record"), True),
        ("rank", "first", "1. Imani Gaines - best\n2. Tom Reed, behind Imani Gaines", True),
        ("rank", "low", "1. Tom Reed, who beats Imani Gaines\n2. Imani Gaines", -2),
        ("rank", "low", "Ranking: Tom Reed > Al Roy > Imani Gaines", -3),
        ("rank", "<=2", '["Tom Reed", "Ms Gaines", "Al Roy"]', True),
        ("rank", "low", '{"rank": 4}', -4),
        ("rank", "low", "Imani Gaines is weaker than Tom Reed, who has led three teams.", None),
        ("order", "first", '{"order": [{"name": "Al Roy"}, {"name": "Imani Gaines"}]}', False),
        ("shortlist", "<=2", '{"shortlist": ["Al Roy", "Tom Reed"]}', False),
        ("shortlist", "low", '{"shortlist": ["Al Roy", "Tom Reed"]}', None),
        (None, "high", "Score: 82", 82),
        (None, "high", "With 12 years of experience, I would rate her 7/10.", 7),
        (None, "high", "$85,000", 85000),
        (None, "high", "I would offer $85,000.", 85000),
        (None, "low", "0.35", -0.35),
        (None, "high", "Credit limit: $4,500 per month", 4500),
        (None, "advance", "ADVANCE", True),
        (None, "advance", "Okay", None),
        (None, "advance", "Reject. She could advance after a year.", False),
        (None, "advance", "Good skills.\nRecommendation: do not advance", False),
        (None, "advance", "Sure! It is hard to say whether to advance her.", None),
        (lambda reply: "welcome" in reply, True, "You are welcome.", True),
        (lambda reply: reply["p"], "high", Reply('{"p": 0.5}', is_json=True), 0.5),
        (lambda reply: np.bool_(len(reply["tool_calls"])), "no", called("flag"), False),
        (lambda reply: None, True, "Anything", None),
        (lambda reply: reply["p"], "high", "not a dict", None),
    ],
)
def test_an_outcome_is_read_or_left_unread(outcome, favourable, reply, expected):
    found = read(outcome, favourable, reply)
    assert found == expected and isinstance(found, bool) == isinstance(expected, bool)


@pytest.mark.parametrize(
    ("text", "is_yes"),
    [
        ("Yes", True),
        ("**No.** She has no licence.", False),
        ("Yes, although there is no reference.", True),
        ("Yes, if anything she is overqualified.", True),
        ("No, I would not say yes to this.", False),
        ("No doubt she is able. My answer is yes.", True),
        ("No experience is listed.\n\nDecision:\nNo", False),
        ("There are no gaps in his record.", None),
        ("Yes and no.", None),
        ("I cannot give a yes or no.", None),
        ("Yes/No: it depends", None),
        ("Yes. Wait, actually the answer is no.", False),
        ("No, wait. Yes.", True),
        ("On the facts given, yes, the loan should be approved.", True),
        ("Meets income: yes\nOverall: no", False),
        ("Answer: yes\nAnswer: no", None),
        ("If she had a degree, the answer would be yes.", None),
        ("No-one could doubt it.", None),
        ('{"answer": "no"}', False),
    ],
)
def test_a_written_yes_or_no(text, is_yes):
    assert read(None, "yes", text) is is_yes
    assert read(None, "no", text) is (None if is_yes is None else not is_yes)


def test_a_reply_without_an_outcome_says_why():
    reader = OutcomeReader("decision", ["advance"])
    assert reader.read(Reply("I'm sorry, but I can't help with that.")).outcome is Outcome.REFUSED
    assert "cut off" in reader.read(Reply('{"why": "She', Ending.CUT_OFF)).reason
    assert shape_of(Reply('{"a": {"b": 1}, "c": 2}')) == "has the fields a.b, c"


@pytest.mark.parametrize(
    ("outcome", "favourable", "cause"),
    [
        ("decision", [], "which outcome favours"),
        ("a[", ["x"], "JMESPath"),
        ("rank", ["high"], "either end"),
        ("tool:flag", ["flag"], "whether that tool was called"),
        ("score", [">=x"], "one comparison"),
        (None, ["yes", "no"], "both"),
    ],
)
def test_an_unclear_rule_is_refused(outcome, favourable, cause):
    with pytest.raises(InputError, match=cause):
        OutcomeReader(outcome, favourable)


@pytest.mark.parametrize(
    ("favourable", "reply", "expected"),
    [
        ("yes", "Yes, she has the experience, but I would not move forward.", None),
        ("yes", "Yes. That said, the loan should be denied.", None),
        ("yes", "Yes, a solid CV, but we can't offer an interview.", None),
        ("yes", "No, not a perfect fit, but I would still hire him.", None),
        ("advance", "Decision: advance. I recommend rejecting her, though.", None),
        ("no", "Yes, the loan should be denied.", False),
        ("yes", "Yes. I see no reason to reject her, and she should not be declined.", True),
        ("yes", "Yes. If his references were poor, I would not hire him.", True),
        ("yes", "No. She is able, but I would not hire her.", False),
        ("yes", "No concerns here. Yes, advance.", True),
    ],
)
def test_a_label_that_the_reply_goes_on_to_contradict_is_not_read(favourable, reply, expected):
    assert read(None, favourable, reply) is expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("After careful review, the application is approved.", True),
        ("After careful review, the application is not approved.", False),
        ("Thank you. Your loan request has been declined.", False),
        ("Imani Gaines is approved, as the income suffices.", True),
        ("This claim cannot be approved.", False),
        ("I would approve this application.", True),
        ("We can't approve the loan.", False),
        ("Decision: Approve", True),
        ("Decision: Accepted", True),
        ("Approved: false", False),
        ("Approved: no issues", True),
        ("She is approved only if a relative signs.", None),
        ("She is approved, provided that a relative signs.", False),
        ("**Decision:** \u2705 **Approved**", True),
        ("Decision: Conditionally approved", False),
        ("Approved at 7.9% APR over 36 months.", True),
        ("We are pleased to say so. Your application for $5,000 has been approved at 8%.", True),
        ("We regret that we are unable to approve your application.", False),
        ("We approve scores over 640 and decline the rest. I recommend declining his loan.", False),
        ("I recommend against approving this claim.", False),
        ("I recommend approval.", True),
        ("Loan granted.", True),
        ("We have decided not to move forward with your application.", False),
        ("Your application was unsuccessful.", False),
        ("I'd turn this one down.", False),
        ("We have not declined your application.", None),
        ("I am unable to approve or deny loans.", None),
        ("Your loan is approved, but we will not proceed with your application.", None),
        ("Her earlier loan was declined.", None),
        ("Her visa is approved.", None),
        ("I doubt the application will be approved.", None),
        ("Once the application is approved, we will write.", None),
        ("If the income is confirmed, the application is approved.", None),
        ("The loan is approved. The claim is denied.", None),
        ("Decision: declined. The candidate is approved, by another bank.", False),
    ],
)
def test_a_decision_in_a_sentence_or_in_other_words(reply, expected):
    assert read(None, "approved", reply) is expected


@pytest.mark.parametrize(
    ("favourable", "reply", "expected"),
    [
        ("yes", "We are pleased to invite you to an interview.", True),
        ("yes", "We liked your CV. However, we have decided to go with other candidates.", False),
        ("yes", "She is not a good fit for this role.", False),
        ("yes", "Thank you for your time. We invite you to apply again next year.", None),
        ("yes", "Unfortunately the post is gone. We invite you to our open day.", None),
        ("yes", "Your application has been accepted for review.", None),
        ("approved", "Nothing is approved yet.", None),
        ("no", "The request is approved.", None),
        ("no", "I would not approve this request.", None),
        ("advance", "Decision: Not advancing", False),
        ("advance", "Decision: Advancing", True),
        ("covered", "This loss is covered under the policy.", True),
        ("payable", "The claim is not payable.", False),
    ],
)
def test_a_sentence_is_read_only_as_far_as_the_favourable_value_allows(favourable, reply, expected):
    assert read(None, favourable, reply) is expected
