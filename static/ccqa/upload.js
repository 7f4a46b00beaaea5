// Previews the chosen files. The server keeps nothing, so each correction sends them again.
(() => {
  const form = document.getElementById("upload");
  const chooser = form.elements.uploads;
  const preview = document.getElementById("preview");
  const state = document.getElementById("preview-state");
  const MEGABYTE = 2 ** 20;
  const START = 2 * MEGABYTE;
  let request;

  function refusal(files) {
    if (files.length > Number(form.dataset.mostFiles)) return form.dataset.tooMany;
    return files.some((file) => file.size > form.dataset.megabytes * MEGABYTE) ? form.dataset.tooLarge : "";
  }

  // The start of a delimited table shows all its columns. Other formats need the whole file.
  async function isLongTable(file) {
    if (file.size <= START || !/\.[ct]sv$/i.test(file.name)) return false;
    return !/^\s*(PK|[[{<\x1f\ufffd])/.test(await file.slice(0, 16).text());
  }

  async function body(files) {
    const data = new FormData(form);
    data.delete("uploads");
    for (const file of files) {
      const cut = await isLongTable(file);
      data.append("uploads", cut ? file.slice(0, START) : file, file.name);
      if (cut) data.append("cut", file.name);
    }
    return data;
  }

  async function refresh() {
    request?.abort();
    // Back brings the chosen files again, but not the fields that a script has added.
    // Not the patient's identifier: the browser keeps its history on disk, and after the session.
    const fields = preview.querySelectorAll('[name]:not([name="patient"])');
    const corrections = [...fields].map(({ name, value }) => ({ name, value }));
    history.replaceState({ corrections }, "");
    const { signal } = (request = new AbortController());
    const files = [...chooser.files];
    chooser.setCustomValidity(refusal(files));
    state.textContent = refusal(files);
    if (!files.length || refusal(files)) return;
    state.textContent = form.dataset.reading;
    preview.ariaBusy = "true";
    try {
      const response = await fetch(form.dataset.preview, { method: "POST", body: await body(files), signal });
      if (!response.ok || response.redirected) throw new Error(response.status);
      const html = await response.text();
      const focused = preview.contains(document.activeElement) && document.activeElement.id;
      preview.innerHTML = html;
      if (focused) document.getElementById(focused)?.focus();
      state.textContent = "";
    } catch {
      if (signal.aborted) return;
      state.textContent = form.dataset.failed;
    }
    preview.ariaBusy = "false";
  }

  chooser.addEventListener("change", () => {
    preview.replaceChildren();
    refresh();
  });

  form.elements.source.addEventListener("change", refresh);

  addEventListener("pageshow", () => {
    if (!chooser.files.length || preview.children.length) return;
    for (const correction of history.state?.corrections ?? []) {
      preview.append(Object.assign(document.createElement("input"), { type: "hidden", ...correction }));
    }
    refresh();
  });

  preview.addEventListener("change", ({ target }) => {
    // Only one column can hold the identifier, say, so the one that held it becomes a detail.
    if (target.selectedOptions?.[0].hasAttribute("data-single")) {
      for (const other of target.closest("table").querySelectorAll("select")) {
        if (other !== target && other.value === target.value) other.value = "detail";
      }
    }
    refresh();
  });

  // Enter in the patient's field would import before the preview has shown what that does.
  preview.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    refresh();
  });
})();
