// The record's pane: its pages, scrolling to what the server has marked, the timeline, and folded text.
const record = document.getElementById("record");
const entryWithId = (id) => document.getElementById(`entry-${id}`);
const partOf = (entry) => entry?.querySelector("[data-from]")?.dataset ?? {};
let fetching = null;

function currentPage() {
  const { number, count } = document.getElementById("pager").dataset;
  return { number: Number(number), count: Number(count) };
}

function topOfView() {
  const header = record.querySelector("header");
  const covered = getComputedStyle(header).position === "sticky" ? header.offsetHeight : 0;
  return record.getBoundingClientRect().top + covered;
}

function scrollToPart(part) {
  const room = record.getBoundingClientRect().bottom - topOfView();
  record.scrollTop += part.getBoundingClientRect().top - topOfView() - (part.matches("mark") ? room / 4 : 0);
}

function showMark() {
  const target = record.querySelector(".target");
  const mark = target?.querySelector("mark") ?? record.querySelector("mark");
  if (mark && (target || !record.querySelector(".narrowed"))) scrollToPart(mark);
  else record.scrollTop = 0;
}

// Whether the entries came. They do not if the request failed, or a later one took its place.
async function fetchEntries(values) {
  const source = record.querySelector("[data-entries]");
  const request = htmx.ajax("POST", source.dataset.entries, { source, target: "#entries", swap: "outerHTML", values });
  const before = document.getElementById("entries");
  fetching = request;
  await request.catch(() => {});
  if (fetching !== request) return false;
  fetching = null;
  return !before.isConnected;
}

async function turnTo(page) {
  const readingOn = document.getElementById("entries").contains(document.activeElement);
  if (!(await fetchEntries({ page }))) return false;
  record.scrollTop = 0;
  if (readingOn) record.focus();
  return true;
}

// One page at a time, so that a held key cannot swamp the server.
async function turnBy(step) {
  const { number, count } = currentPage();
  return !fetching && 1 <= number + step && number + step <= count && turnTo(number + step);
}

// A very long entry is on several pages, and the offset tells which.
async function reach(id, offset = 0) {
  const { from = 0, until = Infinity } = partOf(entryWithId(id));
  if (!entryWithId(id) || offset < Number(from) || offset >= Number(until)) await fetchEntries({ around: id, offset });
  entryWithId(id)?.closest("details")?.setAttribute("open", "");
  return entryWithId(id);
}

async function showEntry(id) {
  const entry = await reach(id);
  if (!entry) return;
  record.querySelector(".target")?.classList.remove("target");
  entry.classList.add("target");
  scrollToPart(entry);
}

// The entry at the top of the view, and how much of it has been scrolled past.
function currentPlace() {
  const top = topOfView();
  const shown = record.querySelectorAll(".entry:not(details:not([open]) > *)");
  const entry = [...shown].find((each) => each.getBoundingClientRect().bottom > top) ?? record.querySelector(".entry");
  if (!entry) return null;
  return { id: entry.id.replace("entry-", ""), offset: Number(partOf(entry).from ?? 0), past: top - entry.getBoundingClientRect().top };
}

async function returnTo(place) {
  const entry = place && (await reach(place.id, place.offset));
  if (!entry) return;
  scrollToPart(entry);
  record.scrollTop += place.past;
}

// Back returns to the place. A reload is for what is new, and starts from the newest.
function keepPlaceInHistory() {
  const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const place = history.state?.place;
  const note = () => history.replaceState({ place: currentPlace() }, "");
  let timer;
  for (const name of ["scroll", "htmx:afterSwap"]) {
    record.addEventListener(name, () => {
      clearTimeout(timer);
      timer = setTimeout(note, 400);
    });
  }
  document.addEventListener("click", ({ target }) => target.closest("a[href]") && note());
  // After the page's other scripts, which may show another place.
  if (cameBack) addEventListener("load", () => returnTo(place));
}

function clearFilters() {
  const filters = record.querySelector(".filters");
  filters.elements.search.defaultValue = "";
  filters.reset();
  filters.elements.search.focus();
}

record.addEventListener("htmx:afterSwap", showMark);
record.addEventListener("click", ({ target }) => {
  if (target.dataset.turns) {
    turnBy(Number(target.dataset.turns));
  } else if (target.dataset.showsEntry) {
    showEntry(target.dataset.showsEntry);
  } else if (target.matches(".fold")) {
    target.nextElementSibling.hidden = !target.nextElementSibling.hidden;
    target.setAttribute("aria-expanded", !target.nextElementSibling.hidden);
  } else if (target.matches("[data-clears-filters]")) {
    clearFilters();
  }
});
record.addEventListener("change", ({ target }) => {
  if (target.id !== "page-number") return;
  const page = Number.parseInt(target.value, 10);
  if (page > 0) turnTo(Math.min(page, currentPage().count));
  else target.value = target.defaultValue;
});
document.addEventListener("keydown", (event) => {
  const step = event.altKey && { PageDown: 1, PageUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  turnBy(step);
});
// A withdrawn document may be another patient's, so nothing of it stays on the screen.
document.addEventListener("document-removed", () => location.replace(location.pathname + location.search));
showMark();
keepPlaceInHistory();
