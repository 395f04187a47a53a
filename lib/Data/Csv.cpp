//===- Csv.cpp - Tables of delimited text ---------------------------------===//

#include "Data/Csv.h"

#include "Support/Error.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

static char findDelimiter(StringRef text) {
  SmallVector<StringRef> lines;
  text.split(lines, text.contains('\n') ? '\n' : '\r');
  erase_if(lines, [](StringRef line) { return line.trim().empty(); });
  for (char delimiter : {'\t', ';', ',', '|', ' '})
    if (2 * size_t(count_if(lines,
                            [&](StringRef line) {
                              return line.trim(" \r").contains(delimiter);
                            })) >
        lines.size())
      return delimiter;
  return ',';
}

/// Takes one cell off `text`, up to its delimiter. Fails on an open quote.
static std::optional<std::string> takeCell(StringRef &text, char delimiter) {
  std::string cell;
  text = text.ltrim(' ');
  // Within quotes, a doubled quote stands for one.
  while (text.consume_front("\"")) {
    size_t end = text.find('"');
    if (end == StringRef::npos)
      return std::nullopt;
    cell += text.take_front(end);
    text = text.drop_front(end + 1);
    if (text.starts_with("\""))
      cell += '"';
  }
  StringRef rest = text.take_until(
      [&](char c) { return c == delimiter || c == '\n' || c == '\r'; });
  text = text.drop_front(rest.size());
  return StringRef(cell + rest.str()).trim().str();
}

Expected<std::vector<CsvRow>> data::parseCsv(StringRef text) {
  std::string converted;
  ArrayRef<char> bytes(text.data(), text.size());
  if (hasUTF16ByteOrderMark(bytes) && bytes.size() % 2 == 0 &&
      convertUTF16ToUTF8String(bytes, converted))
    text = converted;
  text.consume_front("\xef\xbb\xbf");
  if (text.contains('\0'))
    return makeError("it is not text; save the labels as CSV or .npy");

  char delimiter = findDelimiter(text);
  std::vector<CsvRow> rows;
  for (size_t line = 1; !text.empty(); ++line) {
    CsvRow row{line};
    if (text.starts_with("# "))
      text = text.substr(text.find_first_of("\r\n"));
    do {
      std::optional<std::string> cell = takeCell(text, delimiter);
      if (!cell)
        return makeError("line {0} opens a quote that is never closed", line);
      row.cells.push_back(std::move(*cell));
    } while (text.consume_front({&delimiter, 1}));
    text.consume_front("\r");
    text.consume_front("\n");
    while (!row.cells.empty() && row.cells.back().empty())
      row.cells.pop_back();
    if (!row.cells.empty())
      rows.push_back(std::move(row));
  }
  return rows;
}
