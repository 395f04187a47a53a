//===- Labels.cpp - The right answers for samples -------------------------===//

#include "Data/Labels.h"

#include "Data/Conversion.h"
#include "Data/Csv.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cmath>
#include <map>

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

using Labels = std::vector<int64_t>;
using Classes = std::map<std::string, int64_t, std::less<>>;

static Error wrongCount(StringRef origin, size_t labels, size_t samples) {
  return makeError("{0} has {1} labels, but there are {2} samples; give one "
                   "for each, in the same order",
                   origin, labels, samples);
}

/// Takes "3.0" too, as spreadsheets and numpy.savetxt write it.
static std::optional<int64_t> parseClass(StringRef text) {
  double value;
  if (!to_float(text, value) || text.empty() || value != std::trunc(value) ||
      std::abs(value) > INT32_MAX)
    return std::nullopt;
  return value;
}

/// Numbers stand for themselves. Names count from 0 in sorted order, as they
/// do in Keras and torchvision.
static void numberClasses(Classes &classes, StringRef origin,
                          Messages &messages) {
  bool areNumbers = all_of(make_first_range(classes), parseClass);
  std::vector<std::string> legend;
  for (auto &[name, number] : classes) {
    number = areNumbers ? *parseClass(name) : legend.size();
    legend.push_back(formatv("{0} = {1}", name, number));
  }
  if (!areNumbers)
    messages.note("{0} are numbered in sorted order: {1}", origin,
                  listFirst(legend, 5));
}

//===----------------------------------------------------------------------===//
// Sub-folders
//===----------------------------------------------------------------------===//

/// The sub-folder of a `--data` path that holds `file`, if any.
static StringRef findClassFolder(StringRef file, ArrayRef<std::string> roots) {
  for (StringRef root : roots) {
    StringRef rest = file;
    if (rest.consume_front(root.rtrim('/')) && rest.consume_front("/"))
      return rest.ltrim('/').contains('/') ? rest.ltrim('/').split('/').first
                                           : "";
  }
  return "";
}

static Expected<Labels> labelByFolder(const Column &column,
                                      ArrayRef<std::string> roots,
                                      Messages &messages) {
  std::vector<StringRef> names;
  for (const Run &run : column.getRuns())
    names.insert(names.end(), run.rows, findClassFolder(run.file, roots));
  if (all_equal(names))
    return Labels();
  if (is_contained(names, "")) {
    messages.note("sub-folders are not taken as classes, because some samples "
                  "are in none");
    return Labels();
  }

  // A class keeps its number even if its folder is empty.
  Classes classes;
  for (StringRef root : roots) {
    Expected<std::vector<std::string>> children = listFolder(root);
    if (!children)
      return children.takeError();
    for (StringRef child : *children)
      if (sys::fs::is_directory(child))
        classes[sys::path::filename(child).str()];
  }
  numberClasses(classes, "sub-folders are taken as classes and", messages);
  Labels labels;
  for (StringRef name : names)
    labels.push_back(classes[name.str()]);
  return labels;
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

static bool isLabelName(StringRef name) {
  std::string word = name.lower();
  erase_if(word, [](char c) { return !isAlnum(c); });
  return is_contained<StringRef>({"label", "labels", "labelid", "class",
                                  "classid", "classindex", "target", "y"},
                                 StringRef(word));
}

static Expected<Array> findLabelArray(StringRef path) {
  Expected<std::vector<NpzMember>> members = openNpz(path);
  if (!members)
    return members.takeError();
  for (NpzMember &member : *members)
    if (members->size() == 1 || isLabelName(member.key)) {
      if (!member.array)
        return makeError("{0}", member.problem);
      return std::move(*member.array);
    }
  return makeError("{0}: no array is named 'labels' or 'y'", path);
}

/// Replaces rows that each hold a single 1 among zeros by where it is.
static Labels decodeOneHot(ArrayRef<int64_t> values, size_t width) {
  Labels labels;
  for (ArrayRef rest = values; !rest.empty(); rest = rest.drop_front(width)) {
    ArrayRef<int64_t> row = rest.take_front(width);
    if (count(row, 1) != 1 || size_t(count(row, 0)) != width - 1)
      return values;
    labels.push_back(find(row, 1) - row.begin());
  }
  return labels;
}

static Expected<Labels> labelByArray(Expected<Array> array, size_t rows) {
  if (!array)
    return array.takeError();
  size_t count = array->shape.empty() ? 1 : array->shape.front();
  if (count != rows || is_contained(array->shape, 0))
    return wrongCount(array->describe(), count == rows ? 0 : count, rows);
  Expected<Bytes> elements = array->read();
  if (!elements)
    return elements.takeError();
  Expected<Tensor> tensor =
      convert(*elements, array->type, array->shape, ElementType::Int32);
  if (!tensor)
    return makeError("{0} can't be labels: {1}", array->describe(),
                     toString(tensor.takeError()));
  ArrayRef<int32_t> values = tensor->getValues<int32_t>();
  Labels labels(values.begin(), values.end());
  if (array->shape.size() > 1 && array->shape.back() > 1)
    return decodeOneHot(labels, array->shape.back());
  return labels;
}

//===----------------------------------------------------------------------===//
// CSV
//===----------------------------------------------------------------------===//

namespace {
/// The rows of a CSV file below its header.
struct Table {
  ArrayRef<CsvRow> rows;
  size_t labelColumn;
  size_t width;
};
} // namespace

/// The labels are in the column that a header calls so, or else in the last.
static Expected<Table> findTable(ArrayRef<CsvRow> rows) {
  for (auto [index, row] : enumerate(rows)) {
    // Further down, the same word is the name of a class.
    constexpr size_t maxTitleRows = 8;
    auto header = find_if(row.cells, isLabelName);
    if (header != row.cells.end() && index <= maxTitleRows)
      return Table{rows.drop_front(index + 1),
                   size_t(header - row.cells.begin()), row.cells.size()};
  }
  size_t width = rows.empty() ? 1 : rows.back().cells.size();
  if (width > 2)
    return makeError("it has {0} columns; head the right one 'label'", width);
  size_t column = width - 1;
  if (rows.size() > 1 && !parseClass(rows[0][column]) &&
      parseClass(rows[1][column]))
    rows = rows.drop_front();
  return Table{rows, column, width};
}

static Expected<Labels> parseLabels(const Table &table, Messages &messages) {
  Classes classes;
  bool areNumbers = any_of(table.rows, [&](const CsvRow &row) {
    return parseClass(row[table.labelColumn]);
  });
  for (const CsvRow &row : table.rows) {
    StringRef cell = row[table.labelColumn];
    double number;
    if (cell.empty() ||
        (!parseClass(cell) && (areNumbers || to_float(cell, number))))
      return makeError(
          "line {0} has '{1}' where a class's number should be, in column {2}",
          row.line, cell, table.labelColumn + 1);
    classes[cell.str()];
  }
  numberClasses(classes, "the labels' names", messages);
  Labels labels;
  for (const CsvRow &row : table.rows)
    labels.push_back(classes.find(row[table.labelColumn])->second);
  return labels;
}

/// Looks `file` up by ever shorter ends of its path, with or without its
/// extension.
static const size_t *findFile(const StringMap<size_t> &names, StringRef file) {
  SmallString<128> path(file);
  sys::fs::make_absolute(path);
  sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  for (StringRef end = path; !end.empty(); end = end.split('/').second)
    for (StringRef name :
         {end, end.drop_back(sys::path::extension(end).size())})
      if (auto found = names.find(name); found != names.end())
        return &found->second;
  return nullptr;
}

/// Looks each sample up in the table's `keyColumn`, by its file or, in an
/// array, by its index. Empty if the column holds neither.
static Expected<Labels> labelByKey(const Column &column, const Table &table,
                                   size_t keyColumn, ArrayRef<int64_t> labels) {
  StringMap<size_t> keys;
  std::optional<size_t> conflict;
  for (auto [index, row] : enumerate(table.rows)) {
    SmallString<128> key(
        sys::path::convert_to_slash(row[keyColumn], sys::path::Style::windows));
    sys::path::remove_dots(key);
    if (labels[keys.try_emplace(key, index).first->second] != labels[index])
      conflict = index;
  }

  Labels found;
  std::vector<std::string> missing;
  bool areFiles = column.getRuns().size() == column.getRowCount();
  for (size_t row = 0; row < column.getRowCount(); ++row) {
    StringRef file = column.locate(row).first.file;
    if (const size_t *index =
            findFile(keys, areFiles ? file.str() : std::to_string(row)))
      found.push_back(labels[*index]);
    else
      missing.push_back(file.str());
  }
  if (found.empty() || (!areFiles && !missing.empty()))
    return Labels();
  if (conflict)
    return makeError("line {0} gives '{1}' a second, different label",
                     table.rows[*conflict].line,
                     table.rows[*conflict][keyColumn]);
  if (!missing.empty())
    return makeError("it has no row for {0}", listFirst(missing, 5));
  return found;
}

static Expected<Labels> labelByCsv(StringRef text, const Column &column,
                                   Messages &messages) {
  Expected<std::vector<CsvRow>> rows = parseCsv(text);
  if (!rows)
    return rows.takeError();
  Expected<Table> table = findTable(*rows);
  if (!table)
    return table.takeError();
  Expected<Labels> labels = parseLabels(*table, messages);
  if (!labels)
    return labels;

  // From the right, as a column of row numbers may come before that of files.
  for (size_t keyColumn = table->width; keyColumn-- > 0;) {
    if (keyColumn == table->labelColumn)
      continue;
    Expected<Labels> found = labelByKey(column, *table, keyColumn, *labels);
    if (!found || !found->empty())
      return found;
  }
  if (labels->size() != column.getRowCount())
    return wrongCount("it", labels->size(), column.getRowCount());
  if (table->width > 1)
    messages.warn("no column of the labels names the samples, so its rows are "
                  "taken in order");
  return labels;
}

Expected<Labels> data::readLabels(const Column &column,
                                  const DataOptions &options,
                                  Messages &messages) {
  StringRef path = options.labelsPath;
  if (path.empty())
    return labelByFolder(column, options.paths, messages);
  Expected<Bytes> file = mapBytes(path);
  if (!file)
    return file.takeError();
  if (file->data.starts_with(npyMagic))
    return labelByArray(openNpy(path), column.getRowCount());
  if (file->data.starts_with("PK\3\4"))
    return labelByArray(findLabelArray(path), column.getRowCount());
  Expected<Labels> labels = labelByCsv(file->data, column, messages);
  if (!labels)
    return makeError("{0}: {1}", path, toString(labels.takeError()));
  return labels;
}
