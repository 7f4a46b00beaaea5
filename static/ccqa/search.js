// Puts the search that is shown, sealed by the server, in the page's address. Back and Reload then return to it.
function keepSearch() {
  const address = document.querySelector("#results [data-address]")?.dataset.address;
  if (!address) return;
  history.replaceState(null, "", address);
  document.querySelector(".language [name=next]").value = address;
}
document.addEventListener("htmx:afterSwap", keepSearch);
keepSearch();
