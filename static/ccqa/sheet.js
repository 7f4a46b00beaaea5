// A tumour's form: moving through it by keyboard, the questions that answers rule out, passages, and the draft.
// It runs after workplace.js, whose form and marking it uses.
(() => {
  if (!work) return;
  const rows = [...work.querySelectorAll("[data-row]")];
  const save = document.getElementById("save");
  const part = (row, name) => work.elements[`${name}-${row.dataset.row}`];
  const applies = (row) => !row.querySelector(".entering").disabled;
  const answerOf = (row) => (part(row, "typed")?.value.trim() ? part(row, "typed") : row.querySelector("[type=radio]:checked"));
  const drafts = work.dataset.draft && keepDrafts();
  let current = work.querySelector("[data-current]") ?? rows[0];

  function makeCurrent(row) {
    for (const each of rows) {
      each.toggleAttribute("data-current", each === row);
      document.getElementById(`guide-${each.dataset.row}`).hidden = each !== row;
    }
    current = row;
    if (drafts) highlight(part(row, "passage").value);
  }

  function goTo(row) {
    if (!row || !applies(row)) return save.focus();
    const input = answerOf(row) ?? row.querySelector(".options input");
    input.focus({ preventScroll: true });
    if (input.type === "text") input.select();
    row.scrollIntoView({ block: "nearest" });
  }

  const goOn = (row) => goTo(rows.slice(rows.indexOf(row) + 1).find(applies));
  const goBack = (row) => goTo(rows.slice(0, row ? rows.indexOf(row) : undefined).findLast(applies) ?? row);

  // The server says what each answer rules out. What was entered in such a row stays, in case the answer was a slip.
  function ruleOut() {
    const [gates, focused] = [new Map(), rows.find((row) => row.contains(document.activeElement))];
    for (const row of rows) {
      const gate = row.dataset.alwaysExcludedBy || gates.get(row.dataset.row);
      Object.assign(row.querySelector(".entering"), { disabled: Boolean(gate), hidden: Boolean(gate) });
      Object.assign(row.querySelector(".excluded"), { hidden: !gate, textContent: gate ? work.dataset.excluded.replace("{}", gate) : "" });
      const excluded = gate ? [] : (answerOf(row)?.dataset.excludes?.split(" ") ?? []);
      for (const key of excluded) if (!gates.has(key)) gates.set(key, row.dataset.row);
    }
    if (focused && !applies(focused)) goOn(focused);
  }

  function show(row, { fault = "", read = "", excludes = "" }) {
    row.querySelector(".fault").textContent = fault;
    const box = part(row, "typed");
    if (!box) return;
    row.querySelector(".read").textContent = read;
    box.dataset.excludes = excludes;
    box.setAttribute("aria-invalid", Boolean(fault));
  }

  function setPassage(row, passage) {
    const id = passage?.dataset.passage ?? "";
    if (id === part(row, "passage").value) return;
    const quote = row.querySelector(".quote");
    part(row, "passage").value = quote.dataset.shows = id;
    quote.textContent = passage?.textContent ?? "";
    quote.parentElement.hidden = !id;
    row.scrollIntoView({ block: "nearest" });
    drafts.note(row, 300);
  }

  // On the server, since a shared computer must keep nothing of a patient. Only changed rows are sent.
  function keepDrafts() {
    const [status, lost] = ["draft", "draft-lost"].map((id) => document.getElementById(id));
    const changed = new Set();
    let [sending, timer] = [[], null];

    function note(row, wait) {
      changed.add(row);
      status.textContent = "";
      clearTimeout(timer);
      timer = setTimeout(send, wait);
    }

    function post(sent) {
      const body = new URLSearchParams({ csrfmiddlewaretoken: freshToken() });
      for (const input of sent.flatMap((row) => [...row.querySelectorAll("input:not([type=radio]), :checked")])) body.append(input.name, input.value);
      return fetch(work.dataset.draft, { method: "POST", body, keepalive: true, redirect: "manual", signal: AbortSignal.timeout(15_000) });
    }

    // One request at a time, so that an older draft cannot overtake a newer.
    async function send() {
      if (sending.length || !changed.size || !work.isConnected) return;
      sending = [...changed];
      changed.clear();
      const response = await post(sending).catch(() => null);
      const states = response?.ok ? await response.json().catch(() => null) : null;
      for (const row of sending) {
        const state = states?.[row.dataset.row];
        if (!state) changed.add(row);
        // Half a value is no fault yet.
        else if (!changed.has(row)) show(row, part(row, "typed") === document.activeElement ? { ...state, fault: "" } : state);
      }
      const failed = sending.some((row) => !states?.[row.dataset.row]);
      sending = [];
      if (failed !== Boolean(lost.textContent)) lost.textContent = failed ? lost.dataset.says : "";
      status.textContent = changed.size ? "" : status.dataset.kept;
      ruleOut();
      // What the server has refused is sent again only with the next change.
      if (!failed) send();
      else if (!response || response.status >= 500) setTimeout(send, 5000);
    }

    addEventListener("pagehide", () => changed.size && post([...changed]).catch(() => {}));
    addEventListener("beforeunload", (event) => lost.textContent && work.isConnected && event.preventDefault());
    work.addEventListener("submit", () => (lost.textContent = ""));
    return { note };
  }

  // A sign-in in another tab replaces the token that this page was given.
  function freshToken() {
    const field = work.elements.csrfmiddlewaretoken;
    field.value = document.cookie.match(/(?:^|; )(?:__Host-)?csrftoken=([^;]*)/)?.[1] ?? field.value;
    return field.value;
  }

  // Single keys act only on a question's options, so they take nothing from a text box or a screen reader.
  document.addEventListener("keydown", (event) => {
    const { target, key, code } = event;
    if (event.defaultPrevented || event.isComposing || event.altKey) return;
    const row = rows.find((each) => each.contains(target));
    if (event.ctrlKey || event.metaKey) {
      if (key !== "Enter" || event.repeat || target.matches("a")) return;
      event.preventDefault();
      work.requestSubmit();
    } else if (key === "Enter" && ((row && target.matches("input")) || (target === save && event.shiftKey))) {
      event.preventDefault();
      (event.shiftKey ? goBack : goOn)(row);
    } else if (row && target.type === "radio" && !event.shiftKey && !event.repeat) {
      const name = /^\d$/.test(key) || !code.startsWith("Digit") ? key.toLowerCase() : code.at(-1);
      const option = [...row.querySelectorAll("[data-pick]")].find((each) => each.dataset.pick === name);
      if (!option) return;
      event.preventDefault();
      option.click();
      goOn(row);
    }
  });

  for (const row of rows) {
    for (const name of ["focusin", "pointerdown"]) row.addEventListener(name, () => applies(row) && makeCurrent(row));
    row.addEventListener("input", ({ target }) => {
      if (target.type === "checkbox") return;
      // A curator either picks an annotator's value or types another.
      if (target.type === "text") for (const option of row.querySelectorAll("[type=radio]")) option.checked = false;
      else if (part(row, "typed")) part(row, "typed").value = "";
      show(row, {});
      ruleOut();
      if (drafts) drafts.note(row, target.type === "text" ? 400 : 0);
    });
    if (drafts) part(row, "typed")?.addEventListener("change", () => drafts.note(row, 0));
    row.querySelector("[data-unmarks]")?.addEventListener("click", () => {
      mark(null);
      goTo(row);
    });
  }
  if (drafts) work.addEventListener("passage-marked", ({ detail }) => applies(current) && setPassage(current, detail));
  work.addEventListener("answer-wanted", (event) => {
    event.preventDefault();
    goTo(current);
  });
  // Longer guidance must not rise over an option between the press and the release of a click on it.
  const guidance = document.getElementById("guidance");
  work.addEventListener("pointerdown", () => (guidance.style.height = `${guidance.offsetHeight}px`), { capture: true });
  for (const name of ["click", "pointercancel"]) addEventListener(name, () => (guidance.style.height = ""));
  work.addEventListener("submit", freshToken);
  // A page that the browser kept for Back shows what has been saved over since.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  goTo(current);
})();
