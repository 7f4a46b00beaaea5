// A whole extract can lose its leading zeros.
document.getElementById("near-matches")?.addEventListener("click", ({ target }) => {
  if (!target.dataset.tick) return;
  for (const choice of target.form.querySelectorAll(`input[value="${target.dataset.tick}"]`)) choice.checked = true;
});
