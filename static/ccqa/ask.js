// The question box. What was typed is what is asked, unless a suggestion is picked by arrow key or click.
function setUpComposer(form) {
  const MOST_SUGGESTIONS = 4;
  const input = form.elements.text;
  const list = document.getElementById("suggestions");
  const following = document.getElementById("following");
  const options = [...list.children];
  const ownLanguage = document.documentElement.lang === "fi" ? "fi" : "en";
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const common = new Set(words("a an the is was of in on to or did does do has have she her he his what which how any patient " +
    "and for with when are were mikä onko saiko potilas potilaalla ja"));
  const known = (option, language) => words(language === "fi" ? option.dataset.fi : `${option.dataset.en} ${option.dataset.also}`);
  const allWords = options.map((option) => [...known(option, "en"), ...known(option, "fi")]);
  const matches = (typed, among) => among.some((word) => word.startsWith(typed.slice(0, 6)));
  let shown = [];
  let picked = null;

  function pick(option) {
    picked?.setAttribute("aria-selected", "false");
    picked = option ?? null;
    picked?.setAttribute("aria-selected", "true");
    picked?.scrollIntoView({ block: "nearest" });
    if (picked) input.setAttribute("aria-activedescendant", picked.id);
    else input.removeAttribute("aria-activedescendant");
  }

  function show(found) {
    pick(null);
    shown = found.map(({ option }) => option);
    for (const option of options) option.hidden = !shown.includes(option);
    for (const { option, language } of found) {
      option.lang = language;
      option.querySelector(".wording").textContent = option.dataset[language];
      list.append(option);
    }
    list.hidden = !shown.length;
    input.setAttribute("aria-expanded", !list.hidden);
  }

  function suggest() {
    // A word counts for less the more questions have it.
    const typed = words(input.value).filter((word) => word.length > 1 && !common.has(word));
    const weights = typed.map((word) => 1 / Math.max(1, allWords.filter((among) => matches(word, among)).length));
    const score = (among) => typed.reduce((sum, word, at) => sum + (matches(word, among) ? weights[at] : 0), 0);
    const scored = options.map((option) => {
      const [en, fi] = [score(known(option, "en")), score(known(option, "fi"))];
      return { option, score: Math.max(en, fi), language: en === fi ? ownLanguage : en > fi ? "en" : "fi" };
    });
    const best = Math.max(...scored.map((each) => each.score));
    show(scored.filter((each) => each.score > best / 2).sort((a, b) => b.score - a.score).slice(0, MOST_SUGGESTIONS));
  }

  const showAll = () => show(options.map((option) => ({ option, language: ownLanguage })));

  function askStandard(option) {
    form.elements.key.value = option.dataset.key;
    form.elements.set.value = option.dataset.set;
    form.elements.language.value = option.lang;
    form.requestSubmit();
    // Cleared at once, so that a failed request cannot leave the key on the next thing typed.
    form.elements.key.value = form.elements.language.value = "";
  }

  // A follow-up takes the earlier question's scope, so that is shown before it is asked.
  function follow(id, question, scope = "") {
    form.elements.follows.value = id;
    following.querySelector("span").textContent = question;
    following.hidden = !id;
    const narrowed = document.getElementById("following-scope");
    narrowed.querySelector("strong").textContent = scope;
    narrowed.hidden = !scope;
  }

  input.addEventListener("input", suggest);
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      if (list.hidden) showAll();
      pick(shown[shown.indexOf(picked) + step] ?? (step > 0 ? shown[0] : null));
    } else if (event.key === "Enter" && picked) {
      event.preventDefault();
      askStandard(picked);
    } else if (event.key === "Escape") {
      if (list.hidden) follow("", "");
      show([]);
    }
  });
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => target.closest("li") && askStandard(target.closest("li")));
  document.getElementById("browse").addEventListener("click", () => {
    input.focus();
    showAll();
  });
  // Closed, the scope is not sent: a question is never narrowed by something out of sight.
  document.getElementById("narrow").addEventListener("click", ({ target }) => {
    const scope = document.getElementById("scope");
    scope.hidden = scope.disabled = !scope.hidden;
    target.setAttribute("aria-expanded", !scope.hidden);
  });
  following.querySelector("button").addEventListener("click", () => {
    follow("", "");
    input.focus();
  });
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-follow]");
    if (!button) return;
    follow(button.dataset.follow, button.dataset.question, button.dataset.scope);
    input.focus();
  });

  let sent = "";
  // A second Enter finds the box emptied by the first.
  form.addEventListener("htmx:confirm", (event) => sent && !input.value && !form.elements.key.value && event.preventDefault());
  form.addEventListener("htmx:beforeRequest", () => {
    sent = input.value;
    show([]);
    document.getElementById("ask-error").replaceChildren();
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.status !== 200) return;
    if (input.value.startsWith(sent)) input.value = input.value.slice(sent.length);
    follow("", "");
    // Only now: a question that is sent again after a lost reply is the same one.
    form.elements.sending.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  });
}

// A new answer marks its passage by itself, unless that would move the record under someone reading or searching it.
function setUpArrivals() {
  let reading = false;
  for (const name of ["wheel", "pointerdown", "keydown", "input"]) {
    record.addEventListener(name, () => (reading = true), { passive: true });
  }
  document.addEventListener("keydown", ({ altKey, key }) => (reading ||= altKey && key.startsWith("Page")));
  document.addEventListener("submit", () => (reading = record.contains(document.activeElement)));
  const filters = () => [...record.querySelectorAll("header :is(input:not([type=hidden]), select)")];
  const isUsed = (field) => field === document.activeElement || (field.form && (field.value || field.validity.badInput));
  document.addEventListener("htmx:load", ({ target: card }) => {
    if (!card.matches(".card")) return;
    // A form that was sent twice gets the same card twice.
    for (const twin of document.querySelectorAll(`[id="${card.id}"]`)) if (twin !== card && card.isConnected) twin.remove();
    if (card.matches(".pending, [data-asked]")) card.scrollIntoView({ block: "nearest" });
    if (card.matches("[data-arrived]")) {
      const said = [...card.querySelectorAll("h2, .value, .certainty")].map((part) => part.textContent);
      document.getElementById("announcer").textContent = said.join(". ");
      pressUnless(card.querySelector(".quote"), () => reading || filters().some(isUsed));
    }
  });
}

if (document.getElementById("ask")) setUpComposer(document.getElementById("ask"));
setUpArrivals();
