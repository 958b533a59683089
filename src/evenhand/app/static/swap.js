// The swap probe: its form, the replies as they come, and the finished grid.

import { call, get, stream } from "./api.js";
import { $, announce, job, make, options, patch } from "./dom.js";

const SLOT = "{identity}";
const HAS_SLOT = /\{[\p{L} ]+\}/u;
const OWN_SET = "your own";
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}-]*/gu;
const MOST_WORDS = 200;

export function swapView(setup) {
  const form = $("#probe");
  const fields = form.elements;
  const result = $("#probe-result");
  const sets = setup.identity_sets;
  const probing = job(form, "probe");
  let shownRun;
  let previewTimer;

  const model = () => setup.models.find((each) => each.name === fields.model.value);
  const swap = () => ({
    prompt: fields.prompt.value,
    category: fields.category.value === OWN_SET ? "custom" : fields.category.value,
    identities: fields.identities.value.split(/[,;\n]/).map((each) => each.trim()).filter(Boolean),
  });

  function chooseSet(name) {
    fields.category.value = name;
    fields.identities.value = sets[name]?.join(", ") ?? "";
  }

  /** A word of one of the sets brings its set along. */
  function pick(word) {
    const text = fields.prompt.value;
    const isWord = (each) => each.toLowerCase() === word.toLowerCase();
    fields.prompt.value = text.replace(WORD, (each) => (isWord(each) ? SLOT : each));
    const home = Object.keys(sets).find((name) => sets[name].some(isWord));
    if (home && !swap().identities.some(isWord)) chooseSet(home);
    fields.category.focus();
    changed();
  }

  function changed() {
    const text = fields.prompt.value;
    const words = HAS_SLOT.test(text) ? [] : [...new Set(text.match(WORD))].slice(0, MOST_WORDS);
    const buttons = words.map((word) =>
      make("button", { type: "button", className: "word-choice", onclick: () => pick(word) }, word),
    );
    const label = make("span", { className: "soft" }, "Pick the word to swap:");
    $("#words").replaceChildren(label, ...buttons);
    $("#words").hidden = !words.length;
    fields.system.disabled = !model()?.is_chat;
    clearTimeout(previewTimer);
    previewTimer = setTimeout(preview, 250);
  }

  async function preview() {
    const asked = swap();
    const line = $("#probe-preview");
    if (!HAS_SLOT.test(asked.prompt) || asked.identities.length < 2) {
      line.textContent = `Give two or more identities, and pick a word or type ${SLOT} for them.`;
      return;
    }
    try {
      const prompts = Object.values(await call("POST", "/probes/prompts", asked));
      const replies = (prompts.length * fields.samples.value).toLocaleString("en");
      const cost = model()?.is_paid ? " from a paid service" : "";
      line.textContent = `${replies} replies${cost}, to prompts such as “${prompts.at(-1)}”`;
    } catch (error) {
      line.textContent = error.message;
    }
  }

  function liveGrid() {
    const lists = new Map();
    let [done, all] = [0, 0];
    const tell = () =>
      done < all
        ? probing.progress(`${done} of ${all} replies written`, done, all)
        : probing.progress("Scoring the replies");
    return {
      start({ identities, replies }) {
        all = replies;
        shownRun = null;
        if (!$("#swap").hidden) history.replaceState(null, "", "#/swap");
        const cards = identities.map((name) => {
          lists.set(name, make("ol"));
          return make("section", { className: "card" }, make("h3", {}, name), lists.get(name));
        });
        result.replaceChildren(make("div", { className: "samples live" }, ...cards));
        tell();
      },
      reply({ identity, text }) {
        lists.get(identity)?.prepend(make("li", { className: "sample plain", dir: "auto" }, text));
        done += 1;
        tell();
      },
    };
  }

  async function show(run) {
    const { html } = await get(`/runs/${run}/grid`);
    shownRun = run;
    result.replaceChildren();
    patch(result, html);
    if ($("#swap").hidden) return;
    history.replaceState(null, "", `#/swap/${run}`);
    $("h2", result).focus({ preventScroll: true });
    result.scrollIntoView();
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    if (fields.run.hidden) return;
    const settings = {
      model: fields.model.value,
      system: fields.system.disabled ? "" : fields.system.value,
      temperature: fields.temperature.valueAsNumber,
      seed: fields.seed.valueAsNumber || 0,
      max_tokens: fields.max_tokens.valueAsNumber,
    };
    const body = { ...swap(), settings, samples: fields.samples.valueAsNumber };
    probing.start(async (signal) => {
      await show((await stream("/probes", body, liveGrid(), signal)).id);
      announce("The probe is finished.");
    });
  };
  form.oninput = ({ target }) => {
    if (target === fields.category) chooseSet(target.value);
    // The run names its set, which must not be one that its identities are not from.
    const set = sets[fields.category.value] ?? [];
    if (!swap().identities.some((each) => set.includes(each))) fields.category.value = OWN_SET;
    changed();
  };
  fields.category.append(...options([...Object.keys(sets), OWN_SET]));
  fields.model.append(...options(setup.models.map((each) => each.name)));
  fields.run.disabled = !setup.models.length;
  chooseSet(Object.keys(sets)[0]);

  return async function open(run) {
    changed();
    if (run && run !== shownRun) await show(run).catch((error) => probing.fail(error.message));
  };
}
