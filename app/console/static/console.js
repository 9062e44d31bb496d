// Keeps the live part of a page fresh. Every page works without this.
const live = document.getElementById("live");
const pause = document.getElementById("pause");
let paused = false;

// Replacing what someone is reading or tabbing through would lose their place.
const inUse = () => live.contains(document.activeElement) || !getSelection().isCollapsed;

async function refresh() {
  if (paused || document.hidden || inUse()) return;
  const page = await fetch(location.href).then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("live");
  live.classList.toggle("stale", !fresh);
  if (!fresh || paused || inUse()) return;
  const offsets = [...live.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  live.replaceChildren(...fresh.childNodes);
  live.querySelectorAll(".scroll").forEach((table, index) => (table.scrollLeft = offsets[index] ?? 0));
}

function schedule() {
  setTimeout(() => refresh().finally(schedule), live.dataset.seconds * 1000);
}

if (live) {
  pause.hidden = false;
  pause.addEventListener("click", () => pause.setAttribute("aria-pressed", (paused = !paused)));
  schedule();
}
