// Lets an examiner turn a probe and place its two eye centres, by pointer or by number.
import { toggle } from "./dom.js";
import { pointIn, shape } from "./svg.js";

function eyeMarks(svg) {
  const form = svg.closest("form");
  const fields = [...form.querySelectorAll("input[type=number]")];
  const [width, height] = [+svg.dataset.width, +svg.dataset.height];
  const photo = svg.querySelector("g");
  const marks = photo.appendChild(shape("g", {}));
  let turn = +svg.dataset.turn;
  let next = 0;
  let area;

  const values = () => fields.map((field) => field.valueAsNumber);

  function frame(zoomed) {
    const [x1, y1, x2, y2] = values();
    const span = Math.hypot(x2 - x1, y2 - y1);
    area = zoomed && span > 0
      ? { x: (x1 + x2) / 2, y: (y1 + y2) / 2, side: 3 * span }
      : { x: width / 2, y: height / 2, side: Math.max(width, height) };
    draw();
  }

  function draw() {
    const { x, y, side } = area;
    svg.setAttribute("viewBox", [x - side / 2, y - side / 2, side, side].join(" "));
    photo.setAttribute("transform", `rotate(${turn} ${x} ${y})`);
    const [x1, y1, x2, y2] = values();
    const placed = [[x1, y1], [x2, y2]].filter((point) => point.every(Number.isFinite));
    marks.replaceChildren(...placed.map(([cx, cy]) => shape("circle", { cx, cy, r: side / 70 })));
    if (placed.length === 2) marks.append(shape("line", { x1, y1, x2, y2 }));
    form.elements.eyes.value = values().join(",");
  }

  svg.addEventListener("click", (event) => {
    const { x, y } = pointIn(photo, event);
    if (x < 0 || y < 0 || x > width || y > height) return;
    [fields[next].value, fields[next + 1].value] = [x.toFixed(1), y.toFixed(1)];
    next = 2 - next;
    draw();
  });
  for (const button of form.querySelectorAll("[data-by]")) {
    button.addEventListener("click", () => {
      turn = (turn + +button.dataset.by) % 360;
      next = 0;
      draw();
    });
  }
  const zoom = form.querySelector("[data-zoom]");
  zoom.addEventListener("click", () => frame(toggle(zoom)));
  form.addEventListener("input", draw);
  frame(false);
}

document.querySelectorAll("[data-eyes]").forEach(eyeMarks);
