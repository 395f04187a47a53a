// The report as the views need it, and the op that they have selected.

const report = JSON.parse(document.getElementById("report").textContent);
const isComparison = "candidate" in report;
const before = report.reference ?? report.model;
const after = report.candidate ?? report.output;

const tensors = report.tensors ?? [];
const ranking = (report.ranking ?? []).map((index) => tensors[index]);
const ops = report.ops.map((op, number) => ({
  ...op,
  number,
  reasons: [
    op.fallback_reason && `In ${op.precision}: ${op.fallback_reason}`,
    op.reason && `${op.runnable ? `On ${op.device}` : "Can't run"}: ${op.reason}`,
  ].filter(Boolean),
  /** Its results, and the model's inputs that it is the first to read. */
  tensors: [],
}));
for (const tensor of tensors) ops[tensor.op]?.tensors.push(tensor);
for (const op of ops) op.result = op.tensors.at(-1);

const precisions = [...new Set(ops.map((op) => op.precision))].sort(
  (a, b) => report.precisions[b] - report.precisions[a],
);
const devices = [...new Set(ops.map((op) => op.device))];
const accelerators = devices.filter((device) => device !== "cpu");

/** Styles that set the colour which page.css calls --tone. */
const getPrecisionTone = (precision) => `--tone: var(--${precision}, var(--other))`;
const getDeviceTone = (device) =>
  `--tone: var(--${device === "cpu" ? "cpu" : `device-${accelerators.indexOf(device) % 3}`})`;

const tag = (tone, ...text) => html("span.tag", { style: tone }, text);

const selection = {
  op: null,
  listeners: [],
  set(op) {
    if (!op) return;
    this.op = op;
    for (const listener of this.listeners) listener(op);
  },
  /** For a view that may be far from the graph. */
  reveal(op) {
    this.set(op);
    document.getElementById("details")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  },
};

