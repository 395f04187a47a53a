// The table of ops, to sort and search. Only the rows in view are in the
// document.

const rowHeight = 32;
const rowsInView = 16;

/** `get` gives what a column sorts by, and `show` its cell if there is any. */
const columns = [
  { title: "#", width: "48px", isNumber: true, get: (op) => op.number },
  { title: "Op", width: "170px", get: (op) => op.name },
  { title: "Tensor", width: "minmax(130px, 1fr)", get: (op) => op.tensor || null },
  {
    title: "Precision",
    width: "100px",
    get: (op) => op.precision,
    show: (op) => tag(getPrecisionTone(op.precision), op.precision),
  },
  { title: "Device", width: "96px", get: (op) => op.device, show: (op) => tag(getDeviceTone(op.device), op.device) },
  {
    title: "Time",
    width: "70px",
    isNumber: true,
    isHighestFirst: true,
    get: (op) => op.microseconds,
    show: (op) => formatTime(op.microseconds),
  },
  {
    title: "SQNR",
    width: "70px",
    isNumber: true,
    get: (op) => op.result?.sqnr_db,
    show: (op) => formatDecibels(op.result.sqnr_db),
  },
  {
    title: "Share",
    width: "62px",
    isNumber: true,
    isHighestFirst: true,
    get: (op) => op.result?.share,
    show: (op) => formatShare(op.result),
  },
  {
    title: "Values",
    width: "104px",
    isHighestFirst: true,
    get: (op) => op.result && op.result.histogram.max - op.result.histogram.min,
    show: (op) => makeSparkline(op.result),
  },
  { title: "Held back", width: "minmax(130px, 1fr)", get: (op) => op.reasons.join(". ") || null },
].filter((column) => ops.some((op) => column.get(op) != null));

function makeRow(op, position) {
  const makeCell = ({ get, show = get, isNumber }) => {
    const content = get(op) != null && show(op);
    const title = !isNumber && typeof content === "string" && content;
    return html(isNumber ? "span.name.number" : "span.name", { role: "cell", title }, content);
  };
  return html(
    "div.row",
    {
      role: "row",
      style: `top: ${position * rowHeight}px`,
      "aria-selected": String(op === selection.op),
      onclick: () => selection.reveal(op),
    },
    columns.map(makeCell),
  );
}

/** Ops without a value come last in either direction. */
function sortOps({ get }, direction) {
  const order = (a, b) => (a == null) - (b == null) || direction * ((a > b) - (a < b));
  return [...ops].sort((a, b) => order(get(a), get(b)));
}

function makeTable() {
  const texts = ops.map((op) => [op.name, op.tensor, op.precision, op.device, ...op.reasons].join("\n").toLowerCase());
  let sorting = { column: columns[0], direction: 1 };
  let rows = ops;

  const draw = () => {
    const first = clamp(Math.floor(scroller.scrollTop / rowHeight) - 4, 0, rows.length);
    body.style.height = `${rows.length * rowHeight}px`;
    replace(body, rows.slice(first, first + rowsInView + 8).map((op, index) => makeRow(op, first + index)));
  };
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const isFound = (op) => words.every((word) => texts[op.number].includes(word));
    rows = sortOps(sorting.column, sorting.direction).filter(isFound);
    replace(count, (rows.length < ops.length ? `${rows.length} of ` : "") + formatCount(ops.length, "op"));
    columns.forEach((column, index) => {
      const order = sorting.direction > 0 ? "ascending" : "descending";
      head.children[index].ariaSort = column === sorting.column ? order : null;
    });
    scroller.scrollTop = 0;
    draw();
  };
  const makeHeading = (column) => {
    const onclick = () => {
      const natural = column.isHighestFirst ? -1 : 1;
      sorting = { column, direction: column === sorting.column ? -sorting.direction : natural };
      update();
    };
    return html(column.isNumber ? "button.number" : "button", { role: "columnheader", onclick }, column.title);
  };

  const search = html("input", { type: "search", placeholder: "Search ops", "aria-label": "Search ops", oninput: update });
  const count = html("span.muted", { id: "found" });
  const head = html("div.row.head", { role: "row" }, columns.map(makeHeading));
  const body = html("div.rows", { role: "rowgroup" });
  const layout = `--columns: ${columns.map((column) => column.width).join(" ")}; --row: ${rowHeight}px`;
  const scroller = html(
    "div.table",
    { role: "table", style: `${layout}; max-height: ${(rowsInView + 1) * rowHeight}px`, onscroll: draw },
    html("div", head, body),
  );
  selection.listeners.push(draw);
  update();
  return card("ops", "Ops", html("p.legend", count, search), scroller);
}

