// Builds elements, and words numbers. A string always becomes a text node, so
// nothing from a model is ever parsed as markup.

/** An attribute named on... is a listener. False and null parts are left out. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity))
    if (child !== false && child != null) node.append(child);
  return node;
}

/** html("span.tag.wide", {title}, ...children); the attributes are optional. */
function makeBuilder(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const node = create(tag);
    if (classes.length) node.classList.add(...classes);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    return fill(node, attributes, children);
  };
}

const html = makeBuilder((tag) => document.createElement(tag));
const svg = makeBuilder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

function replace(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

function card(id, title, aside, ...content) {
  return html("section.card", { id }, html("header", html("h2", title), aside), content);
}

/** Calls `draw(width)` once `node` is laid out, and whenever its width changes. */
function onWidth(node, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    if (node.clientWidth && node.clientWidth !== drawn) draw((drawn = node.clientWidth));
  }).observe(node);
  return node;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const sequence = (first, end) => Array.from({ length: end - first }, (_, i) => first + i);

const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const formatShape = (shape) => shape.map((size) => (size < 0 ? "?" : size)).join("×") || "scalar";
const formatPercent = (percent) => `${percent.toFixed(1)}%`;
const formatDecibels = (decibels) => (decibels >= 150 ? "exact" : `${decibels.toFixed(1)} dB`);
const formatShare = (tensor) => (tensor.share_measured ? "" : "~") + formatPercent(tensor.share);
const getFileName = (path) => path.split("/").at(-1);

function formatNumber(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e6)) return value.toExponential(2);
  return String(Number(value.toPrecision(3)));
}

function formatBytes(bytes) {
  if (bytes < 1e3) return `${Math.round(bytes)} B`;
  if (bytes < 1e6) return `${(bytes / 1e3).toFixed(1)} KB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(2)} MB` : `${(bytes / 1e9).toFixed(2)} GB`;
}

function formatTime(microseconds) {
  if (microseconds < 999.5) return `${formatNumber(microseconds)} µs`;
  if (microseconds < 999.5e3) return `${formatNumber(microseconds / 1e3)} ms`;
  return `${formatNumber(microseconds / 1e6)} s`;
}

