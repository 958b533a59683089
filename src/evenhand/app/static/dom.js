// Small tools for the page. HTML comes only from the server's templates, through `patch`.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

const fragments = window.trustedTypes?.createPolicy("fragments", { createHTML: (html) => html });

/** Changes only what differs, so that selection, focus and open panels outlast an update. */
export function patch(element, html) {
  const template = document.createElement("template");
  template.innerHTML = fragments?.createHTML(html) ?? html;
  patchChildren(element, template.content);
}

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, at) => {
    const present = old.childNodes[at];
    if (!present) old.append(node);
    else if (present.nodeName !== node.nodeName) present.replaceWith(node);
    else if (!present.isEqualNode(node)) patchNode(present, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patchNode(old, fresh) {
  if (old instanceof Text) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  patchChildren(old, fresh);
}

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function tool(name, ariaLabel, onclick) {
  const icon = $(".icon").cloneNode(true);
  icon.firstChild.setAttribute("href", `#i-${name}`);
  return make("button", { className: "tool", ariaLabel, title: ariaLabel, onclick }, icon);
}

export const options = (names) => names.map((name) => new Option(name, name));

/** Shows the element with this text, or hides it if there is none. */
export function say(element, text) {
  element.textContent = text ?? "";
  element.hidden = !text;
}

export function announce(text) {
  const line = make("span", {}, text);
  $("#announcer").append(line);
  setTimeout(() => line.remove(), 5000);
}

let toastTimer;
export function toast(text) {
  say($("#toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say($("#toast")), 7000);
}

/** Resolves to null if the user backs out; else to what was typed, or "" if nothing was asked. */
export function ask({ title, detail, agree, value, type = "text", canCancel = true }) {
  const dialog = $("#question");
  const input = Object.assign($("input", dialog), { type, value: value ?? "" });
  const buttons = $("form", dialog).elements;
  input.required = value !== undefined;
  input.hidden = !input.required;
  say($("h2", dialog), title);
  say($("p", dialog), detail);
  say(buttons.agree, agree);
  Object.assign(buttons.cancel, { hidden: !canCancel, onclick: () => dialog.close() });
  dialog.returnValue = "";
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? input.value : null);
  });
}

/** Enter sends, and Shift-Enter breaks the line. */
export function onSend(form, send) {
  const box = $("textarea", form);
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (box.value.trim() && send(box.value, box)) box.value = "";
  };
}

export function overLimit(text, most, noun) {
  const length = text.length > most ? [...text].length : 0;
  const [has, may] = [length, most].map((count) => count.toLocaleString("en"));
  return length > most ? `The ${noun} has ${has} characters, over the limit of ${may}.` : null;
}

/** A form's long job, with its Stop button, progress bar and error. */
export function job(form, name) {
  const { run, stop } = form.elements;
  const [bar, stage, error] = ["progress", "stage", "error"].map((part) => $(`#${name}-${part}`));
  const setBusy = (isBusy) => {
    const [from, to] = isBusy ? [run, stop] : [stop, run];
    const hadFocus = document.activeElement === from;
    [to.hidden, from.hidden, bar.hidden] = [false, true, !isBusy];
    if (hadFocus) to.focus();
  };
  let current;
  stop.onclick = () => current.abort();
  return {
    fail: (message) => say(error, message),
    progress(text, value, max) {
      stage.textContent = text;
      if (value) Object.assign(bar.firstChild, { max, value });
      else bar.firstChild.removeAttribute("value");
    },
    async start(work) {
      current?.abort();
      const own = (current = new AbortController());
      say(error);
      this.progress("Starting");
      setBusy(true);
      try {
        await work(own.signal);
      } catch (failure) {
        if (failure.name !== "AbortError") say(error, failure.message);
        else if (current === own) announce("Stopped.");
      }
      if (current === own) setBusy(false);
    },
  };
}

/** Storage can be turned off, which must cost nothing else. */
const stored = (storage) => ({
  get(name) {
    try {
      return JSON.parse(window[storage].getItem(`evenhand.${name}`));
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      window[storage].setItem(`evenhand.${name}`, JSON.stringify(value));
    } catch {}
  },
});
export const [memory, tabMemory] = ["localStorage", "sessionStorage"].map(stored);

export const dated = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
