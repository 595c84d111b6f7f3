"use strict";

const REFRESH_MS = 3000;

// The server renders and escapes the rows; this only swaps them in, and keeps the keyboard's place.
function keepFresh(list) {
  let shown = null;
  async function refresh() {
    const response = await fetch("/worklist/rows" + location.search).catch(() => null);
    if (response?.status === 401) return location.assign("/login");
    const rows = response?.ok ? await response.text().catch(() => null) : null;
    document.getElementById("stale").hidden = rows !== null;
    if (rows !== null && rows !== shown) {
      const focused = list.contains(document.activeElement) && document.activeElement.href;
      list.innerHTML = shown = rows;
      [...list.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
    }
    setTimeout(refresh, REFRESH_MS);
  }
  setTimeout(refresh, REFRESH_MS);
}

function followSlider(beam) {
  const frames = JSON.parse(beam.dataset.frames);
  const slider = document.getElementById("control-point");
  const cursors = [...beam.querySelectorAll("figure[data-from]")].map((figure) => {
    const line = document.createElementNS("http://www.w3.org/2000/svg", "path");
    line.classList.add("cursor");
    figure.querySelector("svg").append(line);
    return { line, from: Number(figure.dataset.from), to: Number(figure.dataset.to) };
  });
  function show() {
    const [index, outline, caption] = frames[slider.value];
    document.getElementById("opening").setAttribute("d", outline);
    document.getElementById("frame").textContent = caption;
    slider.setAttribute("aria-valuetext", caption);
    for (const { line, from, to } of cursors) {
      line.setAttribute("d", `M${from + ((to - from) * index) / beam.dataset.last} 10V238`);
    }
  }
  slider.addEventListener("input", show);
  show();
}

document.querySelectorAll("#worklist").forEach(keepFresh);
document.querySelectorAll("#beam").forEach(followSlider);

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (search && event.key === "/" && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

// A double click would enter a result twice, and the second would count as a repeat.
document.addEventListener("submit", (event) => {
  if (event.timeStamp - (event.target.dataset.sentAt ?? -Infinity) < 2000) event.preventDefault();
  else event.target.dataset.sentAt = event.timeStamp;
});
