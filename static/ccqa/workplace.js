// The keyboard and the marked passage, on the pages where people review, label and judge.
const work = document.getElementById("work");
const passages = [...document.querySelectorAll("[data-passage]")];
const field = work?.elements.passage;
const reveal = (passage) => passage?.scrollIntoView({ block: "center" });
const withId = (id) => passages.find((passage) => passage.dataset.passage === id);
let marked = null;

function mark(passage) {
  marked?.classList.remove("is-marked");
  marked = passage ?? null;
  marked?.classList.add("is-marked");
  if (!field) return;
  field.value = marked?.dataset.passage ?? "";
  document.getElementById("marked").textContent = marked?.textContent ?? "";
  document.getElementById("unmark").hidden = !marked;
  const original = marked?.closest(".entry").querySelector("[data-original]");
  const link = document.getElementById("marked-original");
  link.hidden = !original;
  if (original) link.href = `${original.pathname}?passage=${field.value.split(":").slice(1).join("-")}`;
}

function backToTheAnswer() {
  (work?.querySelector("[autofocus]:not([type=radio]), [data-digit]:checked") ?? work?.querySelector("[autofocus]"))?.focus();
}

function moveMark(step) {
  const top = record.getBoundingClientRect().top;
  const inView = passages.find((passage) => passage.getBoundingClientRect().top > top + 30);
  mark(marked ? passages[passages.indexOf(marked) + step] ?? marked : inView);
  reveal(marked);
}

// Enter goes to the next hit and marks it. Escape goes back to the answer.
function setUpFind(box) {
  const hits = () => passages.filter((passage) => box.value && passage.textContent.toLowerCase().includes(box.value.toLowerCase()));
  box.addEventListener("input", () => {
    const found = hits();
    for (const passage of passages) passage.classList.toggle("is-found", found.includes(passage));
    reveal(found[0]);
  });
  box.addEventListener("keydown", ({ key }) => {
    const found = hits();
    if (key === "Escape") backToTheAnswer();
    if (key !== "Enter" || !found.length) return;
    mark(found[(found.indexOf(marked) + 1) % found.length]);
    reveal(marked);
  });
}

// A review that changes the answer must grade the error, and one that does not must not.
function setUpCorrection(significance) {
  const save = document.getElementById("save");
  const plain = save.textContent;
  let offered = withId(field.value);
  const update = () => {
    const value = work.elements.value.value.trim();
    const corrects = ![work.dataset.shown.replaceAll("\n", ""), work.dataset.alsoRight, ""].includes(value);
    significance.hidden = !corrects;
    // The passage came with the other answer, and must not pass as the reviewer's evidence for this one.
    if (corrects && offered && marked === offered) mark(null);
    if (corrects) offered = null;
    const shown = (work.querySelector("[data-digit]:checked")?.dataset.label ?? value).slice(0, 30);
    save.textContent = value ? save.dataset[corrects ? "corrects" : "confirms"].replace("{}", () => shown) : plain;
  };
  work.addEventListener("input", update);
  update();
}

// The next item is often about the same record, and the reader keeps their place in it.
function keepPlace(version) {
  const [earlier, top] = (sessionStorage.getItem("place") ?? "").split(":");
  if (earlier === version) record.scrollTop = Number(top);
  addEventListener("pagehide", () => sessionStorage.setItem("place", `${version}:${record.scrollTop}`));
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
    mark(withId(shown.dataset.shows));
    reveal(marked);
  } else if (target.id === "unmark" || (field && target.matches("[data-passage]"))) {
    mark(target.id === "unmark" ? null : target);
    backToTheAnswer();
  }
});

const version = record.querySelector("[data-version]")?.dataset.version;
if (version) keepPlace(version);
if (document.getElementById("find")) setUpFind(document.getElementById("find"));
if (document.getElementById("significance")) setUpCorrection(document.getElementById("significance"));
mark(withId(field?.value));
reveal(marked);
document.getElementById("value")?.select();
