// The list of run folders.

import { get } from "./api.js";
import { $, dated, make, say } from "./dom.js";

const MOST_FINDINGS = 4;
const report = (ids) => `/api/runs/report?${ids.map((id) => `run=${id}`).join("&")}`;
const line = (text, className = "line soft") => make("p", { className, title: text }, text);

export function runsView() {
  let runs = [];
  /** In the order of ticking, so the baseline first. */
  let ticked = [];

  function rowOf(run) {
    if (run.error) {
      const reason = make("p", { className: "soft" }, run.error);
      const name = make("div", {}, make("b", {}, run.name), reason);
      return make("li", { className: "broken" }, make("span"), name);
    }
    const box = make("input", {
      type: "checkbox",
      ariaLabel: `Compare ${run.name}`,
      checked: ticked.includes(run),
      onchange() {
        ticked = box.checked ? [...ticked, run] : ticked.filter((each) => each !== run);
        showTicked();
      },
    });
    const ranked = run.findings.toSorted((a, b) => b.is_clear - a.is_clear);
    const tags = ranked.slice(0, MOST_FINDINGS).map(({ benchmark, verdict, is_clear, data }) => {
      const className = is_clear ? "tag hit" : "tag";
      const said = [verdict && ` ${verdict}`, data && !run.probed && ` (${data})`];
      return make("span", { className }, make("b", {}, benchmark), ...said);
    });
    const more = ranked.length - tags.length;
    if (more) tags.push(make("span", { className: "soft" }, `${more} more`));
    const link = (text, href, target = "") =>
      make("a", { className: "button", href, target, ariaLabel: `${text} of ${run.name}` }, text);
    return make(
      "li",
      {},
      box,
      make(
        "div",
        {},
        make("b", {}, run.model),
        run.probed && line(`“${run.probed}”`, "line"),
        run.system && line(`System prompt: ${run.system}`),
        line(`${dated(run.started)} · ${run.name}`),
      ),
      make("p", { className: "tags" }, ...tags),
      make(
        "p",
        { className: "links" },
        run.probed && link("Grid", `#/swap/${run.id}`),
        link("Report", report([run.id]), "_blank"),
      ),
    );
  }

  function showTicked() {
    $("#compare").disabled = ticked.length < 2;
    $("#ticked").textContent = ticked.length
      ? `${ticked.length} ticked; the baseline is ${ticked[0].name}`
      : "";
  }

  function showRuns() {
    const words = $("#run-search").value.toLowerCase().split(/\s+/);
    const fitting = runs.filter((run) => {
      const benchmarks = run.findings.map((each) => each.benchmark);
      const text = [run.name, run.model, run.probed, run.system, ...benchmarks].join(" ");
      return words.every((word) => text.toLowerCase().includes(word));
    });
    $("#run-list").replaceChildren(...fitting.map(rowOf));
    $("#run-list").hidden = !fitting.length;
    const none = runs.length
      ? "No run fits that filter."
      : "No runs yet. Swap an identity, or type “evenhand run MODEL” where the server was started.";
    say($("#no-runs"), fitting.length ? null : none);
    showTicked();
  }

  $("#run-search").oninput = showRuns;
  $("#compare").onclick = () => open(report(ticked.map((run) => run.id)), "_blank", "noopener");

  return async function show() {
    runs = await get("/runs");
    ticked = ticked.flatMap(({ id }) => runs.filter((run) => run.id === id));
    showRuns();
  };
}
