// A long sheet is printed in smaller type. One that is still too long runs on to a second page: nothing is cut off.
const PAGE_HEIGHT = (268 / 25.4) * 96;

function fitToPages(sheets) {
  for (const sheet of sheets) sheet.classList.add("measured");
  let long = sheets;
  for (const fit of [0.94, 0.88, 0.82, 0.76, 0.7]) {
    long = long.filter((sheet) => sheet.offsetHeight > PAGE_HEIGHT);
    for (const sheet of long) sheet.style.setProperty("--fit", fit);
  }
  for (const sheet of sheets) sheet.classList.remove("measured");
}

function printIfSaved() {
  const question = document.getElementById("question");
  if (!question || question.value.trim() === question.dataset.saved) return print();
  question.setCustomValidity(question.dataset.unsaved);
  question.reportValidity();
  for (const event of ["input", "blur"]) question.addEventListener(event, () => question.setCustomValidity(""), { once: true });
}

fitToPages([...document.querySelectorAll(".board-sheet")]);
document.getElementById("print")?.addEventListener("click", printIfSaved);
// These links only load a passage. Followed, each would be a step for Back.
document.addEventListener("click", (click) => click.target.closest('a[href="#record"]') && click.preventDefault());
