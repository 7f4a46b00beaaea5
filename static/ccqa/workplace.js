// The keyboard and the marked passage, on the pages where people review, label and judge.
const work = document.getElementById("work");
const field = work?.elements.passage;
const passages = () => [...record.querySelectorAll("[data-passage]")];
const reveal = (passage) => passage?.scrollIntoView({ block: "center" });
const withId = (id) => passages().find((passage) => passage.dataset.passage === id);
// By its id, since it stays marked while another page of the record is open.
let markedId = "";
const marked = () => withId(markedId);

function highlight(id) {
  marked()?.classList.remove("is-marked");
  markedId = id;
  marked()?.classList.add("is-marked");
}

function mark(passage) {
  highlight(passage?.dataset.passage ?? "");
  work?.dispatchEvent(new CustomEvent("passage-marked", { detail: passage }));
  if (!field) return;
  field.value = markedId;
  document.getElementById("marked").textContent = passage?.textContent ?? "";
  document.getElementById("unmark").hidden = !passage;
  const original = passage?.closest(".entry").querySelector("[data-original]");
  const link = document.getElementById("marked-original");
  link.hidden = !original;
  if (original) link.href = `${original.pathname}?passage=${markedId.split(":").slice(1).join("-")}`;
}

function markAndReveal(passage) {
  if (passage) mark(passage);
  reveal(passage);
}

async function showPassage(id) {
  const [entry, start] = id.split(":");
  await reach(entry, Number(start));
  markAndReveal(withId(id));
}

function backToTheAnswer() {
  // A form of several questions knows which one is being answered.
  if (work?.dispatchEvent(new Event("answer-wanted", { cancelable: true })) === false) return;
  (work?.querySelector("[autofocus]:not([type=radio]), [data-digit]:checked") ?? work?.querySelector("[autofocus]"))?.focus();
}

async function moveMark(step) {
  const all = passages();
  const next = marked() ? all[all.indexOf(marked()) + step] : all.find((each) => each.getBoundingClientRect().top > topOfView());
  if (next) markAndReveal(next);
  else if (await turnBy(step)) markAndReveal(passages().at(step > 0 ? 0 : -1));
}

// Enter goes to the next hit and marks it, on this page or a later one. Escape goes back to the answer.
function setUpFind(box) {
  const notFound = document.getElementById("not-found");
  const hits = () => passages().filter((passage) => box.value && passage.textContent.toLowerCase().includes(box.value.toLowerCase()));
  let timer;

  function outline() {
    const found = new Set(hits());
    for (const passage of passages()) passage.classList.toggle("is-found", found.has(passage));
  }

  async function firstHitFurtherOn() {
    const [{ number, count }, seek] = [currentPage(), box.value];
    if (count > 1 && !(await fetchEntries({ seek, page: number + 1 }))) return null;
    if (!hits().length && box.value === seek) notFound.textContent = notFound.dataset.says;
    return hits()[0];
  }

  // Only the server's word counts: a request that failed has not looked.
  notFound.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
    if (xhr.status === 204 && requestConfig.parameters.seek === box.value) notFound.textContent = notFound.dataset.says;
  });
  record.addEventListener("htmx:afterSwap", outline);
  box.addEventListener("input", () => {
    clearTimeout(timer);
    notFound.textContent = "";
    outline();
    if (hits().length) reveal(hits()[0]);
    else if (box.value) timer = setTimeout(async () => reveal(await firstHitFurtherOn()), 300);
  });
  box.addEventListener("keydown", async ({ key, repeat }) => {
    if (key === "Escape") backToTheAnswer();
    if (key !== "Enter" || repeat || !box.value) return;
    clearTimeout(timer);
    const found = hits();
    markAndReveal(found[found.indexOf(marked()) + 1] ?? (await firstHitFurtherOn()));
  });
}

// A review that changes the answer must grade the error, and one that does not must not.
function setUpCorrection(significance) {
  const save = document.getElementById("save");
  const plain = save.textContent;
  let offered = "ownPassage" in work.dataset ? null : field.value;
  const update = () => {
    const value = work.elements.value.value.trim();
    const corrects = ![work.dataset.shown.replaceAll("\n", ""), work.dataset.alsoRight, ""].includes(value);
    significance.hidden = !corrects;
    // The passage came with the other answer, and must not pass as the reviewer's evidence for this one.
    if (corrects && offered && markedId === offered) mark(null);
    if (corrects) offered = null;
    const shown = (work.querySelector("[data-digit]:checked")?.dataset.label ?? value).slice(0, 30);
    save.textContent = value ? save.dataset[corrects ? "corrects" : "confirms"].replace("{}", () => shown) : plain;
  };
  work.addEventListener("input", update);
  update();
}

// The next item is often about the same record, and the reader keeps their place in it.
function keepPlace(version) {
  const earlier = JSON.parse(sessionStorage.getItem("record-place"));
  if (earlier?.version === version && !marked()) returnTo(earlier.place);
  addEventListener("pagehide", () => sessionStorage.setItem("record-place", JSON.stringify({ version, place: currentPlace() })));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey) return;
  const typing = event.target.matches("textarea, input:not([type=radio], [type=checkbox])");
  // A held key must not save item after item.
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  if (event.altKey && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    event.preventDefault();
    return moveMark(event.key === "ArrowDown" ? 1 : -1);
  }
  const [, kind, name] = event.code.match(/^(Key|Digit|Numpad)(\w)$/) ?? [];
  const selector = kind === "Key" ? `[data-key="${name.toLowerCase()}"]` : `[data-digit="${name}"]`;
  // Shift+7 is the slash of a Finnish keyboard, and a letter acts only with Alt.
  const meant = kind && !event.shiftKey && !event.repeat && (event.altKey || (!typing && kind !== "Key"));
  const target = meant && document.querySelector(selector);
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});

document.addEventListener("click", ({ target }) => {
  const shown = target.closest("[data-shows]");
  if (shown) {
    showPassage(shown.dataset.shows);
  } else if (target.id === "unmark" || ((field || work?.matches("[data-marked]")) && target.matches("[data-passage]"))) {
    mark(target.id === "unmark" ? null : target);
    backToTheAnswer();
  }
});

record.addEventListener("htmx:afterSwap", () => marked()?.classList.add("is-marked"));
setUpFind(document.getElementById("find"));
if (document.getElementById("significance")) setUpCorrection(document.getElementById("significance"));
mark(withId(field?.value ?? work?.dataset.marked));
reveal(marked());
const version = record.querySelector("[data-version]")?.dataset.version;
if (version) keepPlace(version);
document.getElementById("value")?.select();
