// The ops in a row, in the order that they run, and the details of one. Only
// those in view are in the document, so the model's size hardly matters.

const nodeWidth = 104;
const nodePitch = 124;
const nodeHeight = 70;
const getNodeLeft = (number) => 10 + number * nodePitch;

const edges = ops.flatMap((op) => op.sources.map((source) => [source, op.number]));
/** Of each op that has readers. */
const lastEdges = new Map(edges.map((edge) => [edge[0], edge]));

/** Edges that skip ops arch over them. Those from one op share an arch, the higher the longer it is. */
function getArchHeight([from]) {
  return Math.min(5 + 7 * Math.log2(lastEdges.get(from)[1] - from), 48);
}
const nodeTop = Math.ceil(most([0, ...edges.map(getArchHeight)])) + 4;

function traceEdge([from, to]) {
  if (to === from + 1) return `M${getNodeLeft(from) + nodeWidth},${nodeTop + 26}H${getNodeLeft(to) - 1}`;
  const [start, end] = [getNodeLeft(from) + nodeWidth * 0.7, getNodeLeft(to) + nodeWidth * 0.3];
  const y = nodeTop - getArchHeight([from, to]);
  return `M${start},${nodeTop}V${y + 6}q0,-6 6,-6H${end - 6}q6,0 6,6V${nodeTop - 1}`;
}

function makeNode(op) {
  const words = op.name.split(/(?<=_)(?=\D)/).map((word) => [word, html("wbr")]);
  return html(
    "div.place",
    { style: `left: ${getNodeLeft(op.number)}px; top: ${nodeTop}px; width: ${nodeWidth}px` },
    html(
      "button.node",
      {
        style: `${getPrecisionTone(op.precision)}; height: ${nodeHeight}px`,
        title: op.tensor,
        tabindex: -1,
        "aria-pressed": String(op === selection.op),
        onclick: () => selection.set(op),
      },
      html("b", words),
      html("span.name", op.shape && formatShape(op.shape)),
      html("span.device.name", { style: getDeviceTone(op.device) }, op.device),
    ),
    op.reasons.length > 0 && html("p.reason", { title: op.reasons.join("\n") }, op.reasons.join(". ")),
  );
}

/** One band for the whole model. Rare tones come last, so that their outlines keep a single op visible. */
function drawBand(y, getTone) {
  const tones = new Map();
  for (const op of ops) {
    if (!tones.has(getTone(op))) tones.set(getTone(op), []);
    tones.get(getTone(op)).push(traceBar(op.number, 1, y, y + 7));
  }
  return [...tones]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([style, bars]) => svg("path.band", { style, d: bars.join("") }));
}

function makeOverview(lens, moveTo) {
  const drag = (event) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    if (event.buttons) moveTo(((event.clientX - left) / width) * ops.length - 0.5);
  };
  return svg(
    "svg.overview",
    { viewBox: `0 0 ${ops.length} 24`, preserveAspectRatio: "none", onpointerdown: drag, onpointermove: drag },
    drawBand(3, (op) => getPrecisionTone(op.precision)),
    drawBand(14, (op) => getDeviceTone(op.device)),
    lens,
  );
}

function listFacts(facts) {
  const known = facts.filter(([, value]) => value);
  return html("dl", known.map(([name, value]) => html("div", html("dt", name), html("dd", value))));
}

function describeTensor(tensor, op) {
  const hasOwnName = tensor.layer === "input" || tensor.name !== op.tensor;
  return html(
    "div.halves",
    html(
      "div",
      hasOwnName && html("p.wrap", html("b", tensor.layer === "input" ? "Input " : "Result "), tensor.name),
      listFacts([
        ["SQNR so far", formatDecibels(tensor.sqnr_db)],
        ["Own SQNR", formatDecibels(tensor.local_sqnr_db)],
        ["Share of error", formatShare(tensor)],
        ["Type", `${tensor.type} ${formatShape(tensor.shape)}`],
        ["Scale", "scale" in tensor && formatNumber(tensor.scale)],
        ["Zero point", "scale" in tensor && String(tensor.zero_point)],
      ]),
      tensor.rescaled && html("p.muted", "Its channels are rescaled, which is not counted as error."),
    ),
    makeHistogram(tensor),
  );
}

function describeOp(op) {
  const place = `${op.subgraph ? `subgraph ${op.subgraph}, ` : ""}op ${op.index}`;
  return [
    html(
      "header",
      html("h3", op.name),
      tag(getPrecisionTone(op.precision), op.precision),
      tag(getDeviceTone(op.device), op.device),
      html("span.muted", `${place} · ${formatTime(op.microseconds)}`),
    ),
    html("p.muted.wrap", op.tensor),
    op.reasons.map((reason) => html("p.warn.wrap", reason)),
    op.tensors.map((tensor) => describeTensor(tensor, op)),
  ];
}

function makeGraph() {
  const reasonsHeight = ops.some((op) => op.reasons.length) ? 54 : 8;
  const size = { width: getNodeLeft(ops.length) - 10, height: nodeTop + nodeHeight + reasonsHeight };
  const sheet = html("div.sheet", { style: `width: ${size.width}px; height: ${size.height}px` });
  const lens = svg("rect.lens", { y: 0.5, height: 23 });
  const details = html("div", { id: "details" });

  const draw = () => {
    const [start, span] = [scroller.scrollLeft / nodePitch, scroller.clientWidth / nodePitch];
    const [first, end] = [Math.max(Math.floor(start) - 2, 0), Math.min(Math.ceil(start + span) + 2, ops.length)];
    const drawEdge = (edge) =>
      svg(edge.includes(selection.op?.number) ? "path.edge.near" : "path.edge", { d: traceEdge(edge) });
    const arrow = svg(
      "marker",
      { id: "arrow", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 4.5, markerHeight: 4.5, orient: "auto" },
      svg("path", { d: "M0,0L6,3L0,6Z" }),
    );
    const inView = edges.filter(
      (edge) => edge[0] < end && edge[1] >= first && (edge[1] < end || edge === lastEdges.get(edge[0])),
    );
    replace(sheet, svg("svg", size, arrow, inView.map(drawEdge)), ops.slice(first, end).map(makeNode));
    fill(lens, { x: start, width: Math.min(span, ops.length - start) }, []);
  };
  const moveTo = (number) => {
    scroller.scrollLeft = getNodeLeft(number) + (nodeWidth - scroller.clientWidth) / 2;
  };
  const follow = (op) => {
    const left = getNodeLeft(op.number) - scroller.scrollLeft;
    if (left < 0 || left + nodeWidth > scroller.clientWidth) moveTo(op.number);
    draw();
  };
  const step = (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    selection.set(ops[selection.op.number + direction]);
  };
  const scroller = html(
    "div.scroller",
    { tabindex: 0, onscroll: draw, onkeydown: step, onclick: () => scroller.focus({ preventScroll: true }) },
    sheet,
  );
  onWidth(scroller, () => follow(selection.op));
  selection.listeners.push(follow, (op) => replace(details, describeOp(op)));

  const legend = html(
    "p.legend",
    html("span", "Precision"),
    precisions.map((precision) => tag(getPrecisionTone(precision), precision)),
    html("span.apart", "Device"),
    devices.map((device) => tag(getDeviceTone(device), device)),
  );
  return card("graph", "Graph", legend, makeOverview(lens, moveTo), scroller, details);
}

