// Gathers dropped and chosen files and folders, and adds them to the form under their paths.
import { element, sizeOf } from "./dom.js";

const PREVIEWS = 8;

export function dropzone(zone) {
  const { dropzone: field, most, bytes } = zone.dataset;
  const clear = zone.querySelector("[data-clear]");
  const previews = zone.querySelector(".previews");
  let chosen = [];

  function set(files) {
    chosen = files;
    const size = chosen.reduce((sum, { file }) => sum + file.size, 0);
    const count = `${chosen.length.toLocaleString("en")} file${chosen.length === 1 ? "" : "s"}`;
    say(chosen.length ? `${count}, ${sizeOf(size)}` : "");
    if (!chosen.length) zone.dataset.objection = "Drop or choose a file first.";
    else if (chosen.length > most) zone.dataset.objection = `Choose at most ${most} files.`;
    else if (size > bytes) zone.dataset.objection = `Send at most ${sizeOf(bytes)} at a time.`;
    else delete zone.dataset.objection;
    clear.hidden = !chosen.length;
    previews.querySelectorAll("img").forEach((image) => URL.revokeObjectURL(image.src));
    previews.replaceChildren(...chosen.slice(0, PREVIEWS).map(preview));
    zone.dispatchEvent(new Event("files", { bubbles: true }));
  }

  const say = (text) => (zone.querySelector(".chosen").textContent = text);
  const add = (files) => set(most === "1" ? files : chosen.concat(files));

  for (const input of zone.querySelectorAll("input[type=file]")) {
    input.removeAttribute("name");
    input.addEventListener("change", () => {
      add([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
      input.value = "";
    });
  }
  clear.addEventListener("click", () => {
    set([]);
    zone.querySelector("input").focus();
  });
  zone.closest("form").addEventListener("formdata", ({ formData }) => {
    for (const { file, path } of chosen) formData.append(field, file, path);
  });

  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", async ({ dataTransfer }) => {
    zone.classList.remove("over");
    zone.dataset.objection = "The dropped folders are still being read.";
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    try {
      add((await Promise.all(items.map(filesOfItem))).flat());
    } catch (error) {
      set(chosen);
      say(`What was dropped cannot be read: ${error.message}`);
    }
  });
  // A file that misses the zone would otherwise replace the page.
  for (const name of ["dragover", "drop"]) {
    addEventListener(name, (event) => {
      if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    });
  }
  set([]);
}

function filesOfItem(item) {
  const entry = item.webkitGetAsEntry();
  if (entry?.isDirectory) return filesOf(entry);
  const file = item.getAsFile();
  return [{ file, path: file.name }];
}

async function filesOf(entry) {
  if (entry.isFile) {
    return [{ file: await new Promise(entry.file.bind(entry)), path: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A reader gives only so many entries at a time, and then none.
  for (;;) {
    const entries = await new Promise(reader.readEntries.bind(reader));
    if (!entries.length) return found.flat();
    found.push(...(await Promise.all(entries.map(filesOf))));
  }
}

function preview({ file, path }) {
  const suffix = element("div", {}, /\.(\w{1,4})$/.exec(path)?.[1].toUpperCase() ?? "File");
  if (!file.type.startsWith("image/")) return element("li", { title: path }, suffix, path);
  const image = element("img", { alt: "", src: URL.createObjectURL(file) });
  image.onerror = () => image.replaceWith(suffix);
  return element("li", { title: path }, image, path);
}
