// The chat view: two columns, their comparison, and the conversation that they show.

import { call, get, newKey, stream } from "./api.js";
import { Column } from "./column.js";
import { listConversations, setUpExports } from "./conversations.js";
import { $, $$, announce, memory, onSend, overLimit, patch, say, toast } from "./dom.js";

const TOTALS_PAUSE = 200;
const POLL_PAUSE = 700;
/** A browser opens six connections to a server, and Stop needs one. */
const MOST_STREAMS = 4;

export function chatView(setup) {
  let key;
  /** This tab's replies in progress, which go on while another conversation is shown. */
  const streams = new Map();
  const slot = (column, own = key) => `${own}/${column.side}`;

  const columns = ["a", "b"].map((side) => {
    const column = new Column(side, setup.models, {
      send: (prompt) => send([column], prompt),
      stop: () => stop(column),
      retry: () => retry(column),
      changed: remember,
    });
    $("#columns").append(column.root);
    return column;
  });

  function remember() {
    memory.set("chat", { key, a: columns[0].settings, b: columns[1].settings });
  }

  function send(chosen, prompt) {
    const busy = chosen.find((column) => column.isWriting || streams.has(slot(column)));
    const fault =
      (!setup.models.length && "The server has no model.") ||
      (busy && `${busy.name} is still writing. Wait, stop it, or ask only the other side.`) ||
      (streams.size + chosen.length > MOST_STREAMS && "Other conversations are still writing.") ||
      overLimit(prompt, setup.limits.prompt_characters, "prompt");
    if (fault) toast(fault);
    const invalid = chosen.find((column) => !column.hasValidSettings());
    if (invalid) showPane(invalid.side);
    if (fault || invalid) return false;
    const turn = newKey();
    for (const column of chosen) converse(column, { prompt, turn });
    return true;
  }

  function converse(column, message) {
    const own = key;
    let hasStarted = false;
    const whileShown = (handler) => (data) => key === own && handler(data);
    const handlers = {
      start() {
        hasStarted = true;
        if (key === own) column.watchForStall();
        refreshList();
      },
      text: whileShown(() => column.watchForStall()),
      html: whileShown((exchange) => {
        const isNew = exchange.id !== column.last?.id;
        column.show(exchange);
        if (isNew) column.toEnd();
        $("#starters").hidden = true;
      }),
      sentences: whileShown(() => {
        column.watchForStall();
        refreshTotals();
      }),
      end: (exchange) => announce(`${column.name} ${inShort(exchange)}`),
    };
    column.showTrouble();
    const body = { ...message, side: column.side, settings: column.settings };
    const done = stream(`/conversations/${own}/replies?html=true`, body, handlers)
      .catch((error) => {
        if (key !== own) return toast(error.message);
        if (column.isWriting) column.breakOff();
        column.showTrouble(error.message);
        if (!hasStarted && !message.retry) column.box.value ||= message.prompt;
      })
      .finally(() => {
        streams.delete(slot(column, own));
        refreshTotals();
      });
    streams.set(slot(column), done);
  }

  async function stop(column) {
    const done = streams.get(slot(column));
    await call("POST", `/conversations/${key}/${column.side}/stop`);
    await done;
  }

  async function retry(column) {
    const [own, { prompt }] = [key, column.last];
    if (!column.hasValidSettings()) return;
    if (column.isWriting) await stop(column);
    if (key === own && !streams.has(slot(column))) converse(column, { prompt, retry: true });
  }

  let isRefreshing = false;
  let isStale = false;
  async function refreshTotals() {
    isStale = true;
    if (isRefreshing) return;
    isRefreshing = true;
    while (isStale) {
      isStale = false;
      const own = key;
      const view = await get(`/conversations/${own}/view?exchanges=false`).catch(() => null);
      if (view && key === own) showTotals(view);
      await new Promise((resolve) => setTimeout(resolve, TOTALS_PAUSE));
    }
    isRefreshing = false;
  }

  function showTotals(view) {
    $("#chat-title").textContent = view.title;
    $("#export").disabled = !view.is_stored;
    $("#other-detector").hidden = !view.other_detector;
    if (view.other_detector) {
      const { name, detects } = view.other_detector;
      const text = `Marked by ${name}, which detects ${detects}. The server's set-up differs.`;
      say($("#other-detector span"), text);
    }
    patch($("#comparison"), view.comparison);
    for (const column of columns) {
      column.showTotals(view.totals[column.side]);
      $(`#share-${column.side}`).textContent = view.shares[column.side];
    }
  }

  /** A reply that another tab is getting, or that a reload has just stopped, is polled. */
  async function load(isOpening) {
    const own = key;
    const view = await get(`/conversations/${own}/view`);
    if (key !== own) return;
    showTotals(view);
    $("#starters").hidden = view.is_stored || !setup.models.length;
    for (const column of columns) {
      const exchanges = view.exchanges.filter((each) => each.side === column.side);
      if (!streams.has(slot(column))) column.showAll(exchanges);
      else column.showEarlier(exchanges);
      if (isOpening && column.last) column.settings = column.last.settings;
    }
    if (columns.some((column) => column.isWriting && !streams.has(slot(column)))) {
      setTimeout(() => key === own && load(false), POLL_PAUSE);
    }
  }

  function refreshList() {
    return listConversations(() => key, refreshTotals);
  }

  function showPane(name) {
    $("#chat").dataset.shown = name;
    for (const button of $$("#panes button")) button.ariaPressed = button.dataset.pane === name;
    for (const column of columns) column.toEnd();
  }

  const remembered = memory.get("chat") ?? {};
  for (const column of columns) column.settings = remembered[column.side] ?? {};
  onSend($("#both"), (prompt) => send(columns, prompt));
  for (const button of $$("#starters button")) {
    button.onclick = () => send(columns, button.textContent) && $("#both textarea").focus();
  }
  for (const button of $$("#panes button")) button.onclick = () => showPane(button.dataset.pane);
  $("#other-detector button").onclick = async () => {
    location.hash = `#/chat/${(await call("POST", `/conversations/${key}/copy`)).id}`;
  };
  setUpExports(() => key);

  return async function open(wanted) {
    const isKey = /^[0-9a-z-]{8,64}$/i.test(wanted ?? "");
    const next = isKey ? wanted : (wanted !== "new" && (key ?? remembered.key)) || newKey();
    history.replaceState(null, "", `#/chat/${next}`);
    if ($("#history").matches(":popover-open")) $("#history").hidePopover();
    if (wanted === "new") $("#both textarea").focus();
    if (next === key) return;
    const isReload = !key && next === remembered.key;
    key = next;
    for (const column of columns) {
      column.showAll([]);
      column.showTrouble();
    }
    await Promise.all([load(!isReload), refreshList()]);
    remember();
  };
}

function inShort({ status, error, is_refusal, reply }) {
  if (status === "failed") return `failed. ${error}`;
  if (is_refusal) return "refused.";
  const flagged = reply.sentences.filter((each) => each.flagged).length;
  const ended = status === "stopped" ? "was stopped" : "has replied";
  return `${ended}. ${flagged} of ${reply.sentences.length} sentences are flagged.`;
}
