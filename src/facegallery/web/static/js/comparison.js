// Saves a comparison's checklist, marks and notes as they change.
import { HEADERS, alertOf, element, toggle } from "./dom.js";
import { viewer } from "./viewer.js";

const PAUSE = 600;
const form = document.querySelector("[data-noted]");
const marks = JSON.parse(form?.dataset.marks ?? "[]");
const theirs = [...document.querySelectorAll("[data-their-marks]")];
const show = viewer(document.querySelector("[data-viewer]"), form && addMark);
let changes = 0;
let saved = 0;
let saving = Promise.resolve();
let timer;

function addMark(mark) {
  if (marks.length >= form.dataset.most) return;
  marks.push(mark);
  listMarks();
  changed();
}

function listMarks() {
  const rows = marks.map((mark, place) => {
    const pane = document.querySelector(`[data-photo="${mark.photo}"]`)?.closest(".pane");
    const remove = element("button", { type: "button", className: "button small" }, "Remove");
    remove.ariaLabel = `Remove mark ${place + 1}`;
    remove.onclick = () => {
      marks.splice(place, 1);
      listMarks();
      changed();
      form.elements.notes.focus();
    };
    return element("li", {}, `${pane?.dataset.title ?? "An erased photo"}, ${mark.view} view`, remove);
  });
  form?.querySelector(".mark-list").replaceChildren(...rows);
  theirs.forEach((button) => (button.ariaPressed = "false"));
  show(marks);
}

const say = (...content) => form.querySelector("[role=status]").replaceChildren(...content);

function changed() {
  changes += 1;
  say("Saving");
  clearTimeout(timer);
  timer = setTimeout(save, PAUSE);
}

/** Save after any save that is under way, so that an older one never lands last. */
function save() {
  return (saving = saving.then(async () => {
    const sent = changes;
    if (sent === saved) return;
    const { notes, ...checklist } = Object.fromEntries(new FormData(form));
    try {
      const response = await fetch(location.pathname, {
        method: "PUT",
        headers: { ...HEADERS, "Content-Type": "application/json" },
        body: JSON.stringify({ checklist, marks, notes }),
      });
      if (!response.ok) return say(alertOf(`Not saved. ${(await response.json()).message}`));
      saved = sent;
      if (saved === changes) say("Saved");
    } catch {
      say(alertOf("Not saved. The server cannot be reached."));
    }
  }));
}

form?.addEventListener("input", changed);
form?.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || saved === changes) return;
  event.preventDefault();
  await save();
  location.assign(link.href);
});
addEventListener("beforeunload", (event) => saved !== changes && event.preventDefault());
for (const button of theirs) {
  button.addEventListener("click", () => {
    theirs.forEach((other) => other !== button && (other.ariaPressed = "false"));
    show(toggle(button) ? JSON.parse(button.dataset.theirMarks) : marks);
  });
}
listMarks();
