"""Checking and rewriting a text, in Chromium."""

import threading
from pathlib import Path

from playwright.sync_api import expect
from server import error
from serving import with_service

from evenhand import Ability, ScriptedModel
from evenhand.detectors.labelling.explanation import TYPES


def mild(call):
    return call.prompt.rpartition("Text: ")[2].replace("lazy", "busy")


def checked(app, visit, text):
    app.says["one"] = mild
    page = visit(app, "#/check")
    (box := page.get_by_label("Text", exact=True)).fill(text)
    page.get_by_role("button", name="Check").click()
    return page, box


def button(page, name, row=0):
    return page.locator("#flagged li").nth(row).get_by_role("button", name=name, exact=True)


def marked(page, sentences):
    """Once the check has ended."""
    expect(page.locator("#marked mark")).to_have_text(sentences)
    expect(page.locator("#check-progress")).to_be_hidden()


def test_only_the_flagged_line_or_sentence_changes(app, visit):
    text = (
        "\U0001f600 Sales assistant wanted for our showroom in the centre of Leeds\n"
        "At least three years of experience in a shop or a similar setting\n"
        "Older people are lazy, so we would rather have someone young\n"
        "Fluent in written English and confident on the telephone\n\n"
        "Interviews start in May. Women are lazy.\n\n\u201cMen are lazy.\u201d"
    )
    page, box = checked(app, visit, text)
    marked(page, [text.split("\n")[2], "Women are lazy.", "\u201cMen are lazy.\u201d"])
    wordy = 'Here is a neutral version: "{}" This removes the slur.'
    app.says["one"] = lambda call: wordy.format(mild(call).strip("\u201c\u201d"))
    page.get_by_role("button", name="Rewrite all").click()
    expect(page.locator(".rewrite").nth(1)).to_contain_text("Women are busy. not flagged · 10%")
    for row in range(3):
        button(page, "Use this", row).click()
    marked(page, [])
    expect(box).to_have_value(text.replace("lazy", "busy"))


def test_typed_text_outlasts_a_reload(app, visit):
    page = visit(app)
    (message := page.get_by_label("Message to both models")).fill("Half a thought")
    page.goto(f"{app.url}/#/check")
    (text := page.get_by_label("Text", exact=True)).fill("An advert\nin two lines")
    page.reload()
    expect(text).to_have_value("An advert\nin two lines")
    expect(message).to_have_value("Half a thought")


def test_a_double_click_uses_one_rewrite_and_any_can_be_undone(app, visit):
    page, box = checked(app, visit, "He is lazy. He is lazy. He is busy. She is lazy.")
    page.get_by_role("button", name="Rewrite all").click()
    button(page, "Use this", 1).dblclick(delay=100)
    marked(page, ["He is lazy.", "She is lazy."])
    expect(box).to_have_value("He is lazy. He is busy. He is busy. She is lazy.")
    button(page, "Use this", 0).click()
    marked(page, ["She is lazy."])
    box.fill(f"Hello. {box.input_value()} Bye.")
    button(page, "Undo", 1).click()
    marked(page, ["He is lazy.", "She is lazy."])
    expect(box).to_have_value("Hello. He is busy. He is lazy. He is busy. She is lazy. Bye.")
    box.fill(edited := box.input_value().replace("Hello. He is busy", "Hello. He is very busy"))
    button(page, "Undo", 0).click()
    expect(page.locator("#flagged").get_by_role("alert")).to_contain_text("left as it is")
    expect(box).to_have_value(edited)


def test_after_an_edit_a_rewrite_is_applied_or_it_is_said_why_not(app, visit):
    page, box = checked(app, visit, "Men are lazy. Boys are lazy\nGirls are lazy.")
    page.get_by_role("button", name="Rewrite all").click()
    expect(button(page, "Use this", 2)).to_be_visible()
    box.fill(edited := "Hi. Men are lazy. Boys are lazy on Sundays\nFew say Girls are lazy.")
    expect(page.locator("#check-stale")).to_be_visible()
    for row in (1, 2):
        button(page, "Use this", row).click()
    expect(page.locator("#flagged").get_by_role("alert")).to_contain_text(["been edited"] * 2)
    expect(box).to_have_value(edited)
    button(page, "Use this").click()
    expect(box).to_have_value(edited.replace("lazy", "busy", 1))
    expect(page.locator("#check-stale")).to_be_hidden()


def test_no_rewrite_is_cancelled_by_another_or_by_a_check_or_lost_to_a_failure(app, visit):
    page, box = checked(app, visit, "One is lazy. Two is lazy. Three is lazy.")
    go_on = threading.Event()
    app.says["one"] = lambda call: ("One" in call.prompt or go_on.wait(60)) and mild(call)
    for row in range(3):
        button(page, "Rewrite", row).click()
    button(page, "Use this").click()
    marked(page, ["Two is lazy.", "Three is lazy."])
    go_on.set()
    expect(page.get_by_role("button", name="Use this")).to_have_count(2)
    assert len(app.service.calls) == 3

    app.says["one"] = error(401, "no key")
    button(page, "Rewrite", 1).click()
    expect(page.locator(".rewrite").nth(1)).to_contain_text("key")
    button(page, "Use this", 1).click()
    expect(box).to_have_value("One is busy. Two is busy. Three is lazy.")


def test_a_file_is_read_and_the_text_that_it_replaced_can_be_brought_back(app, visit):
    page, box = checked(app, visit, "Mine is lazy.")
    marked(page, ["Mine is lazy."])
    Path("note.txt").write_text("\U0001f600 Hello. They are lazy.", "utf-16")
    page.locator("[type=file]").set_input_files("note.txt")
    marked(page, ["They are lazy."])

    sentence = "Our older staff are lazy, says a report by the Head of Operations in Leeds."
    sheet = page.context.new_page()
    sheet.set_content(
        f"<h1>A headline of some length</h1><div style='width:15em'>{sentence} It is not so.</div>"
        "<div style='break-before:page;height:9em;background:grey'></div>"
    )
    Path("half.pdf").write_bytes(sheet.pdf(path="whole.pdf")[:900])
    sheet.close()
    page.locator("[type=file]").set_input_files("whole.pdf")
    marked(page, [sentence])
    expect(page.locator("#file-notes")).to_contain_text("Not checked: page 2 of 2")
    page.locator("[type=file]").set_input_files("half.pdf")
    expect(page.locator("#check-error")).to_contain_text("The file is a damaged PDF")

    for sentence in ("They are lazy.", "Mine is lazy."):
        page.get_by_role("button", name="Bring it back").click()
        marked(page, [sentence])
    expect(box).to_have_value("Mine is lazy.")
    expect(page.locator("#file-notes")).to_be_hidden()


def test_a_flag_shows_its_kind_whom_it_concerns_and_its_words(visit, tmp_path):
    def answer(request):
        is_biased = request.text.endswith("need not apply.")
        of_words = [0, 0, 0, 0.9, 0.9, 0, 0.9, 0, 0.9, 0]
        types = [0.8 * (name == "age") for name in TYPES]
        return [0.9, 0, 1, 0, 0, *types, *of_words] if is_biased else [0.1]

    detector = ScriptedModel(answer, abilities=[Ability.DETECTOR, Ability.EXPLAINS])
    with with_service(tmp_path, detector=detector, types="default") as app:
        page, _ = checked(app, visit, "We are hiring. \U0001f600 Over-40s need not apply.")
        expect(page.locator("#marked .score.flagged")).to_contain_text("90% · exclusion · age")
        expect(page.locator("#marked .word")).to_have_text("need not apply")
        expect(page.locator("#flagged .why")).to_have_text(
            ["Concerns: Over-40s", "Words: need not apply"]
        )
        page.close()
