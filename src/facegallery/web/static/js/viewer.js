// Two photos side by side, with linked zoom and pan. A view's coordinates run from 0 to 1.
import { toggle } from "./dom.js";
import { pointIn, shape } from "./svg.js";

const SMALLEST = 1 / 32;
const STEP = 1.3;
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Start the viewer. `onMark` gets each point that is marked; the result shows a list of them. */
export function viewer(root, onMark) {
  const button = (key) => root.querySelector(`[data-key="${key}"]`);
  const on = (key) => button(key)?.ariaPressed === "true";
  const view = () => (on("e") ? "level" : "whole");
  const panes = [...root.querySelectorAll(".pane > svg")].map((svg) => ({
    svg,
    shots: [...svg.parentNode.querySelectorAll(".shot")],
    shot: 0,
    box: { x: 0, y: 0, side: 1 },
  }));
  let active = panes[0];
  let marks = [];

  const photoOf = (pane) => pane.shots[pane.shot].dataset.photo;

  function load(pane) {
    const address = new URL(pane.shots[pane.shot].dataset.address, location.href);
    address.searchParams.set("view", view());
    pane.svg.querySelector("image").setAttribute("href", address);
    pane.shots.forEach((shot, place) => (shot.ariaPressed = String(place === pane.shot)));
    draw(pane);
  }

  function draw(pane) {
    const { x, y, side } = pane.box;
    pane.svg.setAttribute("viewBox", [x, y, side, side].join(" "));
    // Scaled with the view, so that a mark keeps its size on the screen.
    const at = (left, top) => ({ transform: `translate(${left} ${top}) scale(${side / 400})` });
    const drawn = marks.flatMap((mark, place) => {
      if (mark.photo !== photoOf(pane) || mark.view !== view()) return [];
      const number = shape("text", { x: 12, y: -8 }, String(place + 1));
      return [shape("g", at(mark.x, mark.y), shape("circle", { r: 10 }), number)];
    });
    const sight = shape("path", { class: "sight", d: "M-8 0H8M0-8V8", ...at(x + side / 2, y + side / 2) });
    pane.svg.querySelector(".marks").replaceChildren(...drawn, ...(onMark ? [sight] : []));
  }

  function move(pane, x, y, side) {
    // The centre may reach any point of the photo, so that any can be marked from the keyboard.
    const within = (edge) => clamp(edge, -side / 2, 1 - side / 2);
    for (const each of on("l") ? panes : [pane]) {
      each.box = { x: within(x), y: within(y), side };
      draw(each);
    }
  }

  const centre = ({ box }) => ({ x: box.x + box.side / 2, y: box.y + box.side / 2 });

  function zoom(pane, factor, about = centre(pane)) {
    const { x, y, side } = pane.box;
    const scale = clamp(side / factor, SMALLEST, 1) / side;
    move(pane, about.x + (x - about.x) * scale, about.y + (y - about.y) * scale, side * scale);
  }

  function mark(pane, { x, y }) {
    const [across, down] = [x, y].map((value) => +clamp(value, 0, 1).toFixed(5));
    onMark?.({ photo: photoOf(pane), view: view(), x: across, y: down });
  }

  const commands = {
    "+": () => zoom(active, STEP),
    "=": () => zoom(active, STEP),
    "-": () => zoom(active, 1 / STEP),
    0: () => move(active, 0, 0, 1),
    e: () => (toggle(button("e")), panes.forEach(load)),
    l: () => (toggle(button("l")), zoom(active, 1)),
    g: () => root.classList.toggle("guided", toggle(button("g"))),
    a: () => onMark && root.classList.toggle("marking", toggle(button("a"))),
    p: () => ((active.shot = (active.shot + 1) % active.shots.length), load(active)),
    m: () => mark(active, centre(active)),
    "[": () => document.querySelector("a[rel=prev]")?.click(),
    "]": () => document.querySelector("a[rel=next]")?.click(),
  };
  for (const [key, [across, down]] of Object.entries(ARROWS)) {
    commands[key] = () => {
      const { x, y, side } = active.box;
      move(active, x + (across * side) / 20, y + (down * side) / 20, side);
    };
  }

  for (const pane of panes) {
    const { svg } = pane;
    let held = null;
    svg.addEventListener("focus", () => (active = pane));
    svg.addEventListener("keydown", (event) => {
      const command = commands[event.key.toLowerCase()];
      // Some keyboards need AltGr for a bracket, and that also reads as Ctrl and Alt.
      const chord = event.ctrlKey || event.metaKey || event.altKey;
      if (!command || (chord && !event.getModifierState("AltGraph"))) return;
      event.preventDefault();
      command();
    });
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      zoom(pane, STEP ** -Math.sign(event.deltaY), pointIn(svg, event));
    });
    svg.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      svg.setPointerCapture(event.pointerId);
      held = { point: pointIn(svg, event), x: event.clientX, y: event.clientY, dragged: false };
    });
    svg.addEventListener("pointermove", (event) => {
      if (!held) return;
      held.dragged ||= Math.hypot(event.clientX - held.x, event.clientY - held.y) > 3;
      if (!held.dragged) return;
      const now = pointIn(svg, event);
      const { x, y, side } = pane.box;
      move(pane, x + held.point.x - now.x, y + held.point.y - now.y, side);
    });
    svg.addEventListener("pointerup", () => held && !held.dragged && on("a") && mark(pane, held.point));
    svg.addEventListener("lostpointercapture", () => (held = null));
    pane.shots.forEach((shot, place) => {
      shot.addEventListener("click", () => ((pane.shot = place), load(pane)));
    });
    load(pane);
  }
  for (const each of root.querySelectorAll("[data-key]")) {
    each.disabled = !panes.length;
    each.addEventListener("click", commands[each.dataset.key]);
  }
  panes.at(-1)?.svg.focus({ preventScroll: true });

  return (shown) => {
    marks = shown;
    panes.forEach(draw);
  };
}
