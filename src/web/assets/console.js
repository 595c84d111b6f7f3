"use strict";

const REFRESH_MS = 3000;

// Typing or ticking in a part of the page stops its refreshing, so that nothing typed is lost.
document.addEventListener("input", (event) => {
  event.target.closest("[data-refresh]")?.setAttribute("data-in-use", "");
});

function isInUse(part) {
  const isSelecting = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
  const isAtField = part.querySelector("form.back, details[open], :is(input, select):focus");
  return part.hasAttribute("data-in-use") || isAtField || isSelecting;
}

// The server renders and escapes the content; this only swaps it in, and keeps the keyboard's place.
function swapIn(part, content) {
  const controls = () => [...part.querySelectorAll("a, button, summary")];
  const focused = controls().find((control) => control === document.activeElement);
  // A row's button is known by its form, so the focus never lands on another row's.
  const identity = (control) => control.href ?? control.outerHTML + control.form?.outerHTML;
  const wanted = focused && identity(focused);
  part.innerHTML = content;
  controls().find((control) => identity(control) === wanted)?.focus({ preventScroll: true });
  labelCells(part);
}

function keepFresh(part) {
  let shown = null;
  async function refresh() {
    const response = await fetch(part.dataset.refresh).catch(() => null);
    if (response?.status === 401) return leaveForLogin();
    const content = response?.ok ? await response.text().catch(() => null) : null;
    document.getElementById("stale").hidden = response !== null;
    if (content !== null && content !== shown && !isInUse(part)) swapIn(part, (shown = content));
    setTimeout(refresh, REFRESH_MS);
  }
  setTimeout(refresh, REFRESH_MS);
}

// An unattended screen must not go on showing patients. A form that has been typed in is sent
// without its login, which changes nothing and brings it back after the next login.
let typedIn = null;
document.addEventListener("input", (event) => (typedIn = event.target.form ?? typedIn));

function leaveForLogin() {
  if (typedIn?.method === "post" && typedIn.elements.form_token) {
    typedIn.elements.form_token.value = "";
    typedIn.submit();
  } else {
    location.assign("/login?next=" + encodeURIComponent(location.pathname + location.search));
  }
}

// On a narrow screen a table's rows become cards, and each cell then shows its column's heading.
function labelCells(part) {
  for (const table of part.querySelectorAll("table")) {
    const headings = [...(table.tHead?.rows[0]?.cells ?? [])].map((cell) => cell.textContent);
    if (headings.length < 4) continue;
    table.classList.add("stacks");
    for (const row of table.tBodies[0]?.rows ?? []) {
      [...row.cells].forEach((cell, column) => (cell.dataset.heading = headings[column] ?? ""));
    }
  }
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

// Another beam is shown without loading the page anew, which would drop the rates typed above it.
document.addEventListener("click", async (event) => {
  const tab = event.target.closest("#beams .tabs a");
  if (!tab) return;
  event.preventDefault();
  const beams = document.getElementById("beams");
  const response = await fetch(beams.dataset.source + tab.search).catch(() => null);
  document.getElementById("stale").hidden = response !== null;
  if (!response?.ok) return;
  beams.innerHTML = await response.text();
  beams.querySelector("[aria-current]").focus({ preventScroll: true });
  followSlider(document.getElementById("beam"));
});

document.querySelectorAll("[data-refresh]").forEach(keepFresh);
document.querySelectorAll("#beam").forEach(followSlider);
labelCells(document);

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
