// Signs in if need be, sets the views up, and shows the one that the address names.

import { Failure, call, get } from "./api.js";
import { chatView } from "./chat.js";
import { checkView } from "./check.js";
import { $, $$, ask, make, memory, say, tabMemory, toast } from "./dom.js";
import { runsView } from "./runs.js";
import { swapView } from "./swap.js";

addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message);
  if (event.reason instanceof Failure) event.preventDefault();
});

// The second click of a double click would repeat the action, or press what has taken its place.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button, a")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreSecondClick, true);

async function signedIn() {
  let token = location.hash.match(/^#token=(.*)/)?.[1];
  if (token) history.replaceState(null, "", "/");
  for (;;) {
    try {
      const headers = { authorization: `Bearer ${token?.replace(/[^!-~]/g, "")}` };
      if (token) await call("POST", "/session", undefined, { headers });
      return await get("/setup");
    } catch (error) {
      if (error.status !== 401) throw error;
    }
    const detail = token ? "That is not the token." : "It is shown where the server was started.";
    const question = { title: "Access token", agree: "Sign in", type: "password", value: "" };
    token = await ask({ ...question, detail, canCancel: false });
  }
}

function describeDetector({ detector, version, feedback }) {
  const name = detector.name.replace(/[^+]*\//g, "");
  $("#detector-line").append(make("b", {}, name), ` detects ${detector.detects}`);
  const facts = {
    Detector: detector.name,
    "It detects": detector.detects,
    "Flags above": detector.threshold && `${Math.round(100 * detector.threshold)}% probability`,
    "Its check": detector.check,
    "Types by": detector.types,
    "Words by": detector.spans,
    Notes: detector.notes.join(" "),
  };
  for (const [name, value] of Object.entries(facts)) {
    if (value) $("#detector dl").append(make("dt", {}, name), make("dd", {}, value));
  }
  say($("#version"), `evenhand ${version}`);
  if (feedback) Object.assign($("#feedback"), { href: feedback, hidden: false });
  $("#about").onclick = () => $("#detector").showModal();
}

function showAllScores(isOn) {
  document.body.classList.toggle("all-scores", isOn);
  for (const box of $$("input.all-scores")) box.checked = isOn;
  memory.set("allScores", isOn);
}

const setup = await signedIn().catch((error) => {
  document.body.append(make("p", { className: "notice error" }, error.message));
  throw error;
});
const views = {
  chat: chatView(setup),
  swap: swapView(setup),
  check: checkView(setup),
  runs: runsView(),
};

function route() {
  const [, wanted, key] = location.hash.match(/^#\/(\w+)(?:\/([\w-]+))?$/) ?? [];
  const name = Object.hasOwn(views, wanted) ? wanted : "chat";
  for (const view of $$(".view")) view.hidden = view.id !== name;
  for (const link of $$("#top nav a")) {
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · evenhand`;
  }
  views[name](key);
}

/** Typed text outlasts a reload. It is kept for this tab alone, and goes when the tab does. */
function keepDrafts() {
  const boxes = $$("#chat .composer textarea, [name=cases], #check textarea");
  addEventListener("pagehide", () => tabMemory.set("drafts", boxes.map((box) => box.value)));
  for (const [at, draft] of (tabMemory.get("drafts") ?? []).entries()) {
    if (!draft || !boxes[at]) continue;
    boxes[at].value = draft;
    boxes[at].dispatchEvent(new Event("input", { bubbles: true }));
  }
}

keepDrafts();
describeDetector(setup);
showAllScores(Boolean(memory.get("allScores")));
for (const box of $$("input.all-scores")) box.onchange = () => showAllScores(box.checked);
if (!setup.models.length) {
  const advice = "The server has no model. Start it as: evenhand serve MODEL MODEL";
  for (const notice of $$(".needs-model")) say(notice, advice);
}
$("#skip").onclick = () => $(".view:not([hidden]) [data-first]").focus();
$("#app").hidden = false;
addEventListener("hashchange", route);
route();
