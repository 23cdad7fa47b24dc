// Paints a mask over a photo, and hands it to the form as a file of the photo's own size.
import { element, toggle } from "./dom.js";

const SHEET = 1200; // the longer side of the canvas on the page
const PAINT = "#ffd60a";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Draw strokes, whose points and widths are in shares of the picture's width. */
function draw(context, strokes, width, paint) {
  Object.assign(context, { lineCap: "round", lineJoin: "round", strokeStyle: paint });
  for (const { points, size, erase } of strokes) {
    context.globalCompositeOperation = erase ? "destination-out" : "source-over";
    context.lineWidth = size * width;
    context.beginPath();
    // A line of no length is not drawn, and a click should leave a dot.
    context.moveTo(points[0][0] * width - 0.01, points[0][1] * width);
    for (const [x, y] of points) context.lineTo(x * width, y * width);
    context.stroke();
  }
}

/** Make a PNG that is white under the strokes, undoing the turn of the picture that was shown. */
function maskOf(strokes, width, height, turn) {
  const sheet = element("canvas", { width, height });
  const context = sheet.getContext("2d");
  const [across, down] = turn % 180 ? [height, width] : [width, height];
  context.translate(width / 2, height / 2);
  context.rotate((-turn * Math.PI) / 180);
  context.translate(-across / 2, -down / 2);
  draw(context, strokes, across, "#fff");
  context.globalCompositeOperation = "destination-over";
  context.fillRect(0, 0, across, down);
  return new Promise((resolve) => sheet.toBlob(resolve));
}

function brush(root) {
  const part = (selector) => root.querySelector(selector);
  const [form, image, canvas, tip] = [root.closest("form"), ...["img", "canvas", ".brush-tip"].map(part)];
  const input = form.elements.mask;
  const eraser = part("[data-erase]");
  const say = (text) => (part("[role=status]").textContent = text);
  const size = () => part("[data-size]").value / 100;
  let [strokes, stroke, at, version, owned] = [[], null, [0.5, 0.5], 0, false];

  function show() {
    const context = canvas.getContext("2d");
    context.clearRect(0, 0, canvas.width, canvas.height);
    draw(context, strokes, canvas.width, PAINT);
    part("[data-undo]").disabled = part("[data-wipe]").disabled = !strokes.length;
  }

  async function hand() {
    const mine = ++version;
    stroke = null;
    show();
    delete root.dataset.objection;
    if (!strokes.length) {
      if (owned) input.value = "";
      owned = false;
      return say("What you paint is left out and generated anew. The original is kept as it is.");
    }
    root.dataset.objection = "The mask is still being made. Try again.";
    const { width, height, turn } = root.dataset;
    const mask = await maskOf(strokes, +width, +height, +turn);
    if (mine !== version) return;
    if (!mask) {
      root.dataset.objection = "The photo is too large to paint on. Clear the mask, or choose a mask file.";
      return say(root.dataset.objection);
    }
    const files = new DataTransfer();
    files.items.add(new File([mask], "painted-mask.png", { type: mask.type }));
    input.files = files.files;
    owned = true;
    delete root.dataset.objection;
    say("The painted mask will be sent with the search.");
  }

  function wipe() {
    strokes = [];
    hand();
  }

  function move(point, painting) {
    const tall = canvas.height / canvas.width;
    at = point;
    tip.hidden = false;
    Object.assign(tip.style, {
      left: `${100 * at[0]}%`,
      top: `${(100 * at[1]) / tall}%`,
      width: `${100 * size()}%`,
    });
    if (!painting) return;
    if (!stroke) strokes.push((stroke = { points: [], size: size(), erase: eraser.ariaPressed === "true" }));
    stroke.points.push(at);
    show();
  }

  function under({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.width];
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    move(under(event), true);
  });
  canvas.addEventListener("pointermove", (event) => move(under(event), canvas.hasPointerCapture(event.pointerId)));
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const limits = [1, canvas.height / canvas.width];
    const step = (value, axis) => Math.max(0, Math.min(limits[axis], value + ARROWS[event.key][axis] / 50));
    move(at, event.shiftKey);
    move(at.map(step), event.shiftKey);
  });
  for (const name of ["pointerup", "pointercancel", "blur"]) canvas.addEventListener(name, () => stroke && hand());
  canvas.addEventListener("keyup", ({ shiftKey }) => stroke && !shiftKey && hand());
  eraser.addEventListener("click", () => toggle(eraser));
  part("[data-wipe]").addEventListener("click", wipe);
  part("[data-undo]").addEventListener("click", () => {
    strokes.pop();
    hand();
  });
  // A mask file that is chosen by hand takes the place of the painted one.
  input.addEventListener("change", () => {
    owned = false;
    wipe();
  });

  image.addEventListener("load", () => {
    const { naturalWidth: width, naturalHeight: height } = image;
    const scale = SHEET / Math.max(width, height);
    Object.assign(canvas, { width: width * scale, height: height * scale });
    part(".brush-sheet").style.setProperty("--shape", width / height);
    root.hidden = false;
    wipe();
  });
  image.addEventListener("error", () => {
    part(".stack > .row").hidden = part(".brush-sheet").hidden = true;
    root.hidden = false;
    say("The browser cannot show this photo. Choose a mask file instead.");
  });

  image.src = root.dataset.src;
}

document.querySelectorAll(".brush").forEach(brush);
