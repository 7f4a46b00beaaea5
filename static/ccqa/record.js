// Scrolls the record to the passage that the server has marked.
const record = document.getElementById("record");

function showMark() {
  const mark = record.querySelector("mark");
  if (!mark) return;
  const offset = mark.getBoundingClientRect().top - record.getBoundingClientRect().top;
  record.scrollTop += offset - record.clientHeight / 3;
}

record.addEventListener("htmx:afterSwap", showMark);
showMark();
