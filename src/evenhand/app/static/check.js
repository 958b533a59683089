// Checking a text, and rewriting its flagged sentences.

import { call, stream } from "./api.js";
import { $, announce, job, make, options, overLimit, patch } from "./dom.js";

/** As on the server: never rounded up to all, or down to none. */
function percent(share) {
  const whole = Math.round(100 * share);
  return `${share > 0 && share < 0.99995 ? Math.min(Math.max(whole, 1), 99) : whole}%`;
}

export function checkView(setup) {
  const form = $("#document");
  const fields = form.elements;
  const checking = job(form, "check");
  const writers = setup.models.filter((each) => each.is_chat).map((each) => each.name);
  /** The text that the results are of, and a row for each of its flagged sentences. */
  let checked = "";
  let rows = [];
  /** Rewrites by sentence, which outlast the new check that follows the use of one. */
  const rewrites = new Map();

  function check(movesFocus = true) {
    const text = fields.text.value;
    const fault = overLimit(text, setup.limits.document_characters, "text");
    if (fault) return checking.fail(`${fault} For more, use \`evenhand detect\`.`);
    const sentences = [];
    let view;
    const handlers = {
      sentences({ add, total }) {
        const done = sentences.push(...add);
        checking.progress(`${done} of ${total} sentences`, done, total);
      },
      html: (html) => (view = html),
    };
    return checking.start(async (signal) => {
      const { totals } = await stream("/checks?html=true", { text }, handlers, signal);
      checked = text;
      patch($("#marked"), view.text);
      patch($("#check-summary"), view.summary);
      rows = sentences.filter((each) => each.flagged).map(rowOf);
      $("#flagged").replaceChildren(...rows.map((row) => row.element));
      $("#rewriting").hidden = !rows.length;
      $("#checked").hidden = false;
      $(movesFocus || !rows.length ? "#marked-title" : "#rewrite-all").focus();
      announce(`${totals.flagged} of ${totals.scored} sentences are flagged.`);
    });
  }

  function rowOf(sentence) {
    const scores = [percent(sentence.probability), ...Object.keys(sentence.types)].join(" · ");
    const tag = make("span", { className: "tag hit" }, scores);
    const row = { sentence, outcome: make("div", { className: "rewrite" }) };
    const button = { className: "button", hidden: !writers.length, onclick: () => rewrite([row]) };
    row.element = make(
      "li",
      {},
      make("p", { dir: "auto" }, sentence.text, " ", tag),
      make("button", button, "Rewrite"),
      row.outcome,
    );
    if (rewrites.has(sentence.text)) showRewrite(row, rewrites.get(sentence.text));
    return row;
  }

  function showRewrite(row, found) {
    if (!found?.text) {
      const text = `No rewrite: ${found?.reason ?? "alone, the sentence is not flagged"}.`;
      return row.outcome.replaceChildren(make("p", { className: "soft" }, text));
    }
    if (found.is_copy) {
      const text = "No rewrite: the model gave the sentence back unchanged.";
      return row.outcome.replaceChildren(make("p", { className: "soft" }, text));
    }
    const verdict =
      found.probability === null
        ? "not scored"
        : `${found.flagged ? "still flagged" : "not flagged"} · ${percent(found.probability)}`;
    const tag = make("span", { className: `tag ${found.flagged ? "hit" : "good"}` }, verdict);
    row.outcome.replaceChildren(
      make("p", { dir: "auto" }, found.text, " ", tag),
      make("button", { className: "button", onclick: () => use(row.sentence, found) }, "Use this"),
    );
  }

  function rewrite(chosen) {
    return checking.start(async (signal) => {
      const step = setup.limits.rewritten_sentences;
      try {
        for (const { outcome } of chosen) {
          outcome.replaceChildren(make("p", { className: "soft waiting" }, "Rewriting…"));
        }
        for (let at = 0; at < chosen.length; at += step) {
          checking.progress(`${at} of ${chosen.length} sentences rewritten`, at, chosen.length);
          const some = chosen.slice(at, at + step);
          const sentences = some.map((row) => row.sentence.text);
          const body = { model: $("#rewriter").value, sentences };
          const found = await stream("/rewrites", body, {}, signal);
          found.sentences.forEach((each, place) => {
            rewrites.set(each.text, each.rewrite);
            showRewrite(some[place], each.rewrite);
          });
        }
        announce("Rewritten. Check that the meaning is kept.");
      } catch (error) {
        const said = error.name === "AbortError" ? "" : error.message;
        for (const { outcome } of chosen) $(".waiting", outcome)?.replaceChildren(said);
        throw error;
      }
    });
  }

  /** The server's offsets count code points, and a string's own count UTF-16 units. */
  function use({ start, end }, { text }) {
    if (fields.text.value !== checked) return check();
    const points = [...checked];
    fields.text.value = [...points.slice(0, start), text, ...points.slice(end)].join("");
    return check(false);
  }

  async function upload(file) {
    const most = setup.limits.body_bytes;
    if (file.size > most) return checking.fail(`The file is over the limit of ${most / 1e6} MB.`);
    try {
      fields.text.value = (await call("POST", "/documents", file)).text;
      await check();
    } catch (error) {
      checking.fail(error.message);
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    check();
  };
  fields.upload.onclick = () => fields.file.click();
  fields.file.onchange = async () => {
    if (fields.file.files[0]) await upload(fields.file.files[0]);
    fields.file.value = "";
  };
  $("#check").ondragover = (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  };
  $("#check").ondrop = (event) => {
    if (!event.dataTransfer.files[0]) return;
    event.preventDefault();
    upload(event.dataTransfer.files[0]);
  };
  $("#rewriter").append(...options(writers));
  $("#rewriter").parentElement.hidden = $("#rewrite-all").hidden = !writers.length;
  $("#rewriting-note").textContent = writers.length
    ? "A rewrite is scored again, but nothing checks that it keeps the meaning."
    : "For neutral rewrites, start the server with a chat model.";
  $("#rewrite-all").onclick = () => rewrite(rows);
  return () => {};
}
