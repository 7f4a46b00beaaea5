// Brings the marked passage into view, on the page and in the text.
function showPassage() {
  for (const part of ["rect.marked", "mark"]) {
    document.querySelector(part)?.scrollIntoView({ block: "center", inline: "start" });
  }
}

addEventListener("load", () => {
  const sheet = document.querySelector(".sheet");
  if (sheet && !sheet.querySelector("img").naturalWidth) {
    sheet.hidden = true;
    document.getElementById("not-drawn").hidden = false;
  }
  showPassage();
});
document.getElementById("enlarged")?.addEventListener("change", showPassage);
