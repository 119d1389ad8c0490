"use strict";

const all = (root, selector) => [...root.querySelectorAll(selector)];

// In a notebook's frame, a link to "#name" would lead out of the page.
for (const link of all(document, "nav a")) {
  link.addEventListener("click", (event) => {
    if (window.parent === window) return;
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

for (const panes of all(document, ".panes")) {
  const mark = (name, line) => {
    for (const old of all(panes, `.${name}`)) old.classList.remove(name);
    const linked = line ? all(panes, `[data-link="${line.dataset.link}"]`) : [];
    for (const other of linked) other.classList.add(name);
    return linked;
  };
  let last = null; // a second click on a line goes on to its next stretch in the other pane
  panes.addEventListener("mouseover", (e) => mark("pointed", e.target.closest("[data-link]")));
  panes.addEventListener("mouseleave", () => mark("pointed", null));
  panes.addEventListener("click", (event) => {
    const line = event.target.closest("[data-link]");
    const starts = mark("chosen", line).filter(
      (other) =>
        other.closest(".pane") !== line.closest(".pane") &&
        !other.previousElementSibling?.classList.contains("chosen"),
    );
    if (!starts.length) return;
    last = starts[(starts.indexOf(last) + 1) % starts.length];
    const listing = last.closest(".listing");
    listing.scrollTop = last.offsetTop - listing.clientHeight / 3;
  });
}

for (const stepper of all(document, ".stepper")) {
  const tabs = all(stepper, ".tab");
  const steps = all(stepper, ".steps > article");
  const arrows = all(stepper, ".arrow");
  let current = 0;
  // Stepping passes over what changed nothing.
  const neighbour = (step) => {
    let index = current + step;
    while (tabs[index]?.classList.contains("idle")) index += step;
    return tabs[index] ? index : current;
  };
  const show = (index) => {
    current = index;
    tabs.forEach((tab, n) => tab.setAttribute("aria-pressed", n === index));
    steps.forEach((step, n) => (step.hidden = n !== index));
    for (const arrow of arrows) {
      arrow.setAttribute("aria-disabled", neighbour(Number(arrow.dataset.step)) === index);
    }
  };
  tabs.forEach((tab, n) => tab.addEventListener("click", () => show(n)));
  for (const arrow of arrows) {
    arrow.addEventListener("click", () => show(neighbour(Number(arrow.dataset.step))));
  }
  stepper.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && event.target.matches("button")) show(neighbour(step));
  });
  show(0);
}
