// One side of the chat: its settings, its messages and its own input.

import { $, make, onSend, options, patch, say } from "./dom.js";

const USUAL = { system: "", temperature: 0.7, seed: null, max_tokens: 512 };
const STALL_SECONDS = 10;
const NEAR_END = 60;

export class Column {
  #models;
  #form;
  #log;
  #stallTimer;
  #isStalled = false;
  /** The last exchange, as the server's view of it. */
  last = null;

  /** `actions` has send(prompt), stop(), retry() and changed(). */
  constructor(side, models, actions) {
    this.side = side;
    this.name = side.toUpperCase();
    this.#models = models;
    const root = (this.root = $("#column").content.firstElementChild.cloneNode(true));
    [this.#form, this.#log] = [$(".settings", root), $(".log", root)];
    this.box = $(".own textarea", root);
    Object.assign(root, { id: `column-${side}`, ariaLabel: `Column ${this.name}` });
    $(".chip", root).classList.add(side);
    $(".chip", root).textContent = this.name;
    this.box.placeholder = `Ask only ${this.name}`;
    const labels = {
      select: "Model of",
      ".tune": "Settings of",
      ".log": "Messages of",
      ".own textarea": "Message to",
      ".send": "Send to",
      ".stop": "Stop",
    };
    for (const [part, label] of Object.entries(labels)) {
      $(part, root).ariaLabel = `${label} ${this.name}`;
    }
    $("select", root).append(...options(models.map((each) => each.name)));
    $(".tune", root).onclick = () => this.#showSettings(this.#form.hidden);
    $(".stop", root).onclick = actions.stop;
    $(".retry", root).onclick = () => {
      this.box.focus();
      actions.retry();
    };
    // A panel that opens below the fold would seem not to have opened.
    const reveal = ({ target }) => target.open && target.scrollIntoView({ block: "nearest" });
    this.#log.addEventListener("toggle", reveal, true);
    this.#form.onsubmit = (event) => event.preventDefault();
    root.addEventListener("input", (event) => {
      if (event.target === this.box) return;
      this.#fitToModel();
      actions.changed();
    });
    onSend($(".own", root), actions.send);
  }

  get isWriting() {
    return this.last?.status === "writing";
  }

  get settings() {
    const { system, temperature, seed, max_tokens } = this.#form.elements;
    return {
      model: $("select", this.root).value,
      system: system.disabled ? "" : system.value,
      temperature: temperature.valueAsNumber,
      seed: seed.value === "" ? null : seed.valueAsNumber,
      max_tokens: max_tokens.valueAsNumber,
    };
  }

  set settings(given) {
    const isOffered = this.#models.some((each) => each.name === given.model);
    const usual = this.#models[this.side === "b" ? 1 : 0] ?? this.#models[0];
    $("select", this.root).value = isOffered ? given.model : usual?.name;
    for (const [name, value] of Object.entries(USUAL)) {
      this.#form.elements[name].value = given[name] ?? value ?? "";
    }
    this.#fitToModel();
  }

  /** Opens the settings at any that is out of range. */
  hasValidSettings() {
    if (!this.#form.checkValidity()) this.#showSettings(true);
    return this.#form.reportValidity();
  }

  showAll(exchanges) {
    const list = $(".exchanges", this.root);
    this.last = null;
    this.#keepingEnd(() => {
      const order = exchanges.map((each) => this.#put(each));
      if (order.length !== list.children.length || order[0] !== list.firstChild) {
        list.replaceChildren(...order);
      }
      this.#showState();
    });
  }

  /** The stream that is writing the last exchange is ahead of any list that was fetched. */
  showEarlier(exchanges) {
    const { last } = this;
    this.showAll(last ? [...exchanges.filter((each) => each.id !== last.id), last] : exchanges);
  }

  /** The connection was lost, so the server will not say how the reply ended. */
  breakOff() {
    this.last = { ...this.last, status: "failed", can_retry: true };
    $(".typing", this.root)?.remove();
    $("[aria-busy=true]", this.root)?.removeAttribute("aria-busy");
    this.#showState();
  }

  show(exchange) {
    this.#keepingEnd(() => {
      this.#put(exchange);
      this.#showState();
    });
  }

  showTotals(html) {
    this.#keepingEnd(() => patch($(".totals", this.root), html));
  }

  showTrouble(message) {
    this.#keepingEnd(() => say($(".trouble", this.root), message));
  }

  toEnd() {
    this.#log.scrollTop = this.#log.scrollHeight;
  }

  /** Called whenever the reply shows life. */
  watchForStall() {
    this.#setStalled(false);
    this.#stallTimer = setTimeout(() => this.#setStalled(this.isWriting), 1000 * STALL_SECONDS);
  }

  #setStalled(isStalled) {
    clearTimeout(this.#stallTimer);
    if (isStalled === this.#isStalled) return;
    this.#isStalled = isStalled;
    const text = `No text has come for ${STALL_SECONDS} seconds. You can wait, stop or try again.`;
    this.showTrouble(isStalled && this.isWriting ? text : null);
    this.#keepingEnd(() => this.#showState());
  }

  #put(exchange) {
    const id = `exchange-${exchange.id}`;
    const list = $(".exchanges", this.root);
    const element = document.getElementById(id) ?? list.appendChild(make("div", { id }));
    patch(element, exchange.html);
    this.last = exchange;
    return element;
  }

  #showState() {
    if (!this.isWriting) this.#setStalled(false);
    const stop = $(".stop", this.root);
    if (!this.isWriting && document.activeElement === stop) this.box.focus();
    stop.hidden = !this.isWriting;
    $(".send", this.root).hidden = this.isWriting;
    $(".retry", this.root).hidden = !(this.last?.can_retry || this.#isStalled);
    $(".blank", this.root).hidden = Boolean(this.last);
    const state = this.#isStalled ? "failed" : this.last?.status;
    $(`#panes [data-pane="${this.side}"]`).dataset.status = state ?? "";
  }

  /** Follows the reply, unless the reader has scrolled up. */
  #keepingEnd(change) {
    const log = this.#log;
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END;
    change();
    if (isAtEnd) this.toEnd();
  }

  #showSettings(isOpen) {
    this.#keepingEnd(() => (this.#form.hidden = !isOpen));
    $(".tune", this.root).ariaExpanded = isOpen;
  }

  #fitToModel() {
    const model = this.#models.find((each) => each.name === $("select", this.root).value);
    const { system } = this.#form.elements;
    system.disabled = !model?.is_chat;
    $(".tune", this.root).classList.toggle("is-set", Boolean(this.settings.system.trim()));
    $(".blank", this.root).textContent =
      model && !model.is_chat
        ? "This is not a chat model. It writes on from your text, and forgets earlier turns."
        : "Replies appear here, and each sentence is scored as soon as it ends.";
  }
}
