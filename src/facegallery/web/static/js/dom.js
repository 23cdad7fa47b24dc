// What the other modules share.

/** Headers that pass the CSRF check, and ask for errors and redirects as JSON. */
export const HEADERS = {
  "X-Requested-With": "script",
  "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content,
};

/** Make an element. Children that are strings stay text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Make a notice that a screen reader announces. */
export function alertOf(message) {
  return element("p", { className: "notice bad", role: "alert" }, message);
}

/** Flip a toggle button, and return its new state. */
export function toggle(button) {
  button.ariaPressed = String(button.ariaPressed !== "true");
  return button.ariaPressed === "true";
}

/** Spell a number of bytes. */
export function sizeOf(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${+(bytes / 1024 ** power).toFixed(1)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}
