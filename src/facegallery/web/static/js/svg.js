// What the eye marks and the comparison share.

/** Make an SVG element. */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Return where a pointer's event happened, in an SVG element's own coordinates. */
export function pointIn(element, { clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());
}
