// Keeps the session alive while someone is at the screen, warns before it ends, and then clears the screen.
// The server decides; this page's clock only stands in when the server cannot be reached.
(() => {
  const dialog = document.getElementById("session");
  const { url, signIn, user, secondsLeft, idleSeconds, ...words } = dialog.dataset;
  const button = Object.assign(document.createElement("button"), { className: "primary", onclick: () => dialog.close() });
  const warningMs = Math.min(120, idleSeconds / 2) * 1000;
  const reportEveryMs = Math.min(30, idleSeconds / 10) * 1000;
  // A sign-out in another tab, or by an administrator, is noticed within this time.
  const askEveryMs = 60_000;

  let deadline = Date.now() + secondsLeft * 1000;
  let askedAt = Date.now();
  let reportedAt = 0;
  let extendable = true;
  let warned = false;
  let checking = false;

  const cookie = (name) => document.cookie.match(`(?:^|; )${name}=([^;]*)`)?.[1];

  async function ask(method) {
    const sentAt = (askedAt = Date.now());
    // From the cookie: a sign-in in another tab replaces the token that this page was given.
    const headers = { "X-CSRFToken": cookie("__Host-csrftoken") ?? cookie("csrftoken") ?? "" };
    try {
      const response = await fetch(url, { method, headers, keepalive: true, signal: AbortSignal.timeout(5000) });
      if (!response.ok) return;
      const state = await response.json();
      if (state.user === null) return leave(signInAgain(), true);
      if (String(state.user) !== user) return leave("/", true);
      deadline = sentAt + state.seconds_left * 1000;
      extendable = state.extendable;
    } catch {
      // The deadline that was last heard stands.
    }
  }

  function signInAgain() {
    return `${signIn}?${new URLSearchParams({ ended: 1, next: location.pathname + location.search })}`;
  }

  function leave(address, reachable) {
    clearInterval(timer);
    const link = Object.assign(document.createElement("a"), { href: address, textContent: words.ended });
    const main = Object.assign(document.createElement("main"), { className: "empty" });
    main.append(link);
    document.body.replaceChildren(main);
    if (reachable) location.replace(address);
  }

  function warn() {
    warned = true;
    dialog.querySelector("#session-text").textContent = extendable ? words.idle : words.limit;
    button.textContent = extendable ? words.stay : words.close;
    dialog.firstElementChild.append(button);
    dialog.showModal();
  }

  async function check() {
    if (checking) return;
    checking = true;
    const near = deadline - Date.now() <= warningMs;
    const wait = near ? 5000 : document.hidden ? Infinity : askEveryMs;
    // Another tab may have been used meanwhile.
    if ((near && !warned) || deadline <= Date.now() || Date.now() - askedAt >= wait) await ask("GET");
    checking = false;
    if (!dialog.isConnected) return;

    const left = deadline - Date.now();
    // A request from before the machine slept says nothing about now: the next check asks again.
    if (left <= 0 && askedAt < deadline) return;
    if (left <= 0) return leave(signInAgain(), false);
    const seconds = Math.ceil(left / 1000);
    dialog.querySelector("#session-countdown").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    if (left > warningMs) {
      warned = false;
      dialog.close("extended");
    } else if (!warned) warn();
  }

  function report({ isTrusted }) {
    if (!isTrusted || dialog.open || !dialog.isConnected || Date.now() - reportedAt < reportEveryMs) return;
    reportedAt = Date.now();
    ask("POST");
  }

  const timer = setInterval(check, 1000);
  for (const kind of ["keydown", "pointerdown", "wheel"]) addEventListener(kind, report, { capture: true, passive: true });
  dialog.addEventListener("close", () => {
    if (dialog.returnValue !== "extended") ask("POST");
    dialog.returnValue = "";
  });
  // The page's own shortcuts must not act behind the warning.
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  document.addEventListener("visibilitychange", () => document.hidden || ask("GET").then(check));
})();
