//===- TargetFile.cpp - Reads a target file -------------------------------===//

#include "Support/Error.h"
#include "Support/Files.h"
#include "Targets/Description.h"
#include "Toml/TomlTable.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"

#include <map>
#include <mutex>
#include <set>

using namespace litefit;
using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;

static constexpr unsigned formatVersion = 1;

static std::string toDeviceName(StringRef name) {
  std::string device = name.upper();
  llvm::replace(device, '-', '_');
  return device;
}

bool litefit::isSameName(StringRef left, StringRef right) {
  return toDeviceName(left) == toDeviceName(right);
}

static llvm::Expected<TargetDescription> load(StringRef nameOrPath,
                                              StringRef folder, unsigned depth);

namespace {

/// Lays one file over the description that it extends.
class Reader {
public:
  Reader(TomlTable root, StringRef path, unsigned depth)
      : root(std::move(root)), path(path), depth(depth) {}

  llvm::Expected<TargetDescription> read();

private:
  std::optional<TargetDescription> loadNamedBy(const TomlTable &table,
                                               StringRef key);
  TargetDescription loadBase();
  void readName();
  void readHost();
  void readPartitionRule(const TomlTable &table);
  void readRule(const TomlTable &row);
  void readCosts(const TomlTable &table, CostModel &costs);
  CostFormula readFormula(const TomlTable &row);
  void readArena(const TomlTable &table);
  Selector readSelector(const TomlTable &row);
  std::vector<Expression> readExpressions(const TomlTable &row, StringRef key,
                                          ArrayRef<std::string> texts,
                                          const Selector &selector);

  TomlTable root;
  StringRef path;
  unsigned depth;
  TargetDescription target;
};

} // namespace

static SmallVector<StringRef> getOpNames() {
  SmallVector<StringRef> names(getKnownOps().keys());
  llvm::sort(names);
  return names;
}

std::optional<TargetDescription> Reader::loadNamedBy(const TomlTable &table,
                                                     StringRef key) {
  std::optional<std::string> name = table.getString(key);
  if (!name)
    return std::nullopt;
  llvm::Expected<TargetDescription> other =
      load(*name, llvm::sys::path::parent_path(path), depth + 1);
  if (other)
    return std::move(*other);
  table.fail(key, llvm::toString(other.takeError()));
  return std::nullopt;
}

TargetDescription Reader::loadBase() {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  if (std::optional<TomlTable> table = root.getTable("extends_on")) {
    std::string best;
    size_t mostNeeded = 0;
    for (StringRef key : table->getKeys()) {
      SmallVector<StringRef> needed;
      llvm::SplitString(key, needed);
      if (needed.size() > mostNeeded &&
          llvm::all_of(needed,
                       [](StringRef name) { return features.lookup(name); })) {
        best = key;
        mostNeeded = needed.size();
      }
    }
    if (mostNeeded > 0)
      return loadNamedBy(*table, best).value_or(TargetDescription());
  }
  return loadNamedBy(root, "extends").value_or(TargetDescription());
}

std::vector<Expression> Reader::readExpressions(const TomlTable &row,
                                                StringRef key,
                                                ArrayRef<std::string> texts,
                                                const Selector &selector) {
  std::set<StringRef> options;
  for (const auto &[name, fields] : getKnownOps())
    if (!texts.empty() &&
        (selector.names.empty() || selector.names.contains(name)))
      options.insert(fields.begin(), fields.end());
  std::vector<Expression> expressions;
  for (const std::string &text : texts) {
    llvm::Expected<Expression> expression =
        Expression::parse(text, {llvm::to_vector(options), target.definitions});
    if (expression)
      expressions.push_back(std::move(*expression));
    else
      row.fail(key, llvm::toString(expression.takeError()));
  }
  return expressions;
}

Selector Reader::readSelector(const TomlTable &row) {
  static const SmallVector<StringRef> opNames = getOpNames();
  Selector selector;
  selector.names.insert_range(row.getChoices("names", opNames));
  selector.names.insert_range(row.getWords("custom"));
  if (selector.names.empty() && (row.has("names") || row.has("custom")))
    row.fail("names", "the row names no op; leave out `names` to mean all");
  selector.exceptions.insert_range(row.getChoices("except", opNames));
  if (std::optional<std::string> text = row.getString("when"))
    for (Expression &condition : readExpressions(row, "when", *text, selector))
      selector.condition = std::move(condition);
  return selector;
}

void Reader::readRule(const TomlTable &row) {
  row.allowKeys({"names", "custom", "except", "when", "types", "max_version",
                 "limits", "correct_if", "at_load", "source"});
  OpRule rule{readSelector(row), row.getChoices("types", getTypeNames()),
              row.getCount("max_version")};
  rule.limits =
      readExpressions(row, "limits", row.getStrings("limits"), rule.selector);
  rule.correctIf = readExpressions(row, "correct_if",
                                   row.getStrings("correct_if"), rule.selector);
  rule.atLoad = row.getBool("at_load").value_or(false);
  if (!rule.selector.condition && !rule.atLoad)
    target.takenOps.insert_range(rule.selector.names.keys());
  target.rules.push_back(std::move(rule));
}

CostFormula Reader::readFormula(const TomlTable &row) {
  SmallVector<StringRef> kinds(getTypeNames());
  kinds.append({hybridKind, anyKind});
  SmallVector<StringRef> keys{"names", "custom", "except", "when", "terms"};
  keys.append(kinds);
  row.allowKeys(keys);

  CostFormula formula{readSelector(row)};
  formula.terms =
      readExpressions(row, "terms", row.getStrings("terms"), formula.selector);
  for (StringRef kind : kinds) {
    if (!row.has(kind))
      continue;
    formula.coefficients[kind] = row.getNumbers(kind);
    if (formula.coefficients[kind].size() != formula.terms.size())
      row.fail(kind, "'" + kind + "' needs a number for each of the " +
                         llvm::Twine(formula.terms.size()) + " terms");
  }
  if (formula.coefficients.empty())
    row.fail("terms", "the row needs coefficients, such as `any = [...]`");
  return formula;
}

void Reader::readCosts(const TomlTable &table, CostModel &costs) {
  table.allowKeys(
      {"measured", "source", "partition", "transfer", "transfer_byte", "ops"});
  costs.estimated = !table.getBool("measured").value_or(false);
  costs.source = table.getString("source").value_or("given in " + path.str());
  costs.perPartition =
      table.getNumber("partition").value_or(costs.perPartition);
  costs.perTransfer = table.getNumber("transfer").value_or(costs.perTransfer);
  costs.perByte = table.getNumber("transfer_byte").value_or(costs.perByte);
  std::vector<CostFormula> formulas;
  for (const TomlTable &row : table.getTables("ops"))
    formulas.push_back(readFormula(row));
  llvm::move(costs.formulas, std::back_inserter(formulas));
  costs.formulas = std::move(formulas);
}

void Reader::readArena(const TomlTable &table) {
  target.arena = readArenaSizes(table, target.arena.value_or(ArenaSizes()),
                                {"board", "ops"});
  if (std::optional<TomlTable> board = table.getTable("board"))
    target.boardArena =
        readArenaSizes(*board, target.boardArena.value_or(*target.arena));
  for (const TomlTable &row : table.getTables("ops")) {
    row.allowKeys({"names", "custom", "except", "when", "options", "persistent",
                   "scratch", "temporary", "in_place", "build"});
    Selector selector = readSelector(row);
    auto read = [&](StringRef key) {
      return readExpressions(row, key, row.getStrings(key), selector);
    };
    target.arenaRules.push_back({selector, row.getCount("options").value_or(0),
                                 read("persistent"), read("scratch"),
                                 read("temporary"), row.getBool("in_place")});
    if (std::vector<std::string> builds =
            row.getChoices("build", {"host", "board"});
        builds.size() == 1)
      target.arenaRules.back().build =
          builds.front() == "host" ? RuntimeBuild::Host : RuntimeBuild::Board;
  }
}

void Reader::readPartitionRule(const TomlTable &table) {
  table.allowKeys({"max_partitions", "min_ops", "stops_at_first_refusal",
                   "unpacks_only_if_whole", "prefers_device"});
  PartitionRule &rule = target.partitionRule;
  rule.maxPartitions =
      table.getCount("max_partitions").value_or(rule.maxPartitions);
  rule.minOps = table.getCount("min_ops").value_or(rule.minOps);
  rule.stopsAtFirstRefusal = table.getBool("stops_at_first_refusal")
                                 .value_or(rule.stopsAtFirstRefusal);
  rule.unpacksOnlyIfWhole =
      table.getBool("unpacks_only_if_whole").value_or(rule.unpacksOnlyIfWhole);
  rule.prefersDevice =
      table.getBool("prefers_device").value_or(rule.prefersDevice);
}

void Reader::readHost() {
  if (std::optional<TargetDescription> host = loadNamedBy(root, "host")) {
    if (host->host)
      root.fail("host", "'" + host->name +
                            "' is an accelerator; the host is a processor, "
                            "such as cpu or tflite-micro");
    target.host = std::make_shared<TargetDescription>(std::move(*host));
  }
  std::optional<TomlTable> costs = root.getTable("host_costs");
  if (costs && !target.host) {
    root.fail("host_costs", "only a target with a `host` has host_costs");
  } else if (costs) {
    auto host = std::make_shared<TargetDescription>(*target.host);
    readCosts(*costs, host->costs);
    target.host = host;
  }
}

void Reader::readName() {
  target.name = root.getString("name").value_or(target.name);
  // It becomes part of the names of functions and files.
  bool isPlain = llvm::all_of(target.name, [](char c) {
    return llvm::isAlnum(c) || c == '-' || c == '_';
  });
  if (target.name.empty() || !isPlain)
    root.fail("name", "the target needs a `name` of letters, digits, - and _");
  if (target.host && isSameName(target.name, "cpu"))
    root.fail("name", "an accelerator can't be named cpu");
  target.deviceName = target.host ? toDeviceName(target.name) : "CPU";
}

static bool pricesEveryOp(const CostFormula &formula) {
  const Selector &selector = formula.selector;
  return selector.names.empty() && selector.exceptions.empty() &&
         !selector.condition && formula.coefficients.contains(anyKind);
}

llvm::Expected<TargetDescription> Reader::read() {
  root.allowKeys({"version", "name", "extends", "extends_on", "host",
                  "integer_only", "microcontroller", "variable_tensors",
                  "all_ops", "without", "rewrites", "conversion_margin",
                  "partition", "define", "ops", "costs", "host_costs", "arena",
                  "unproven"});
  target = loadBase();
  if (std::optional<TomlTable> table = root.getTable("define"))
    for (StringRef name : table->getKeys())
      target.definitions[name] = table->getString(name).value_or("");
  readHost();
  readName();
  target.integerOnly =
      root.getBool("integer_only").value_or(target.integerOnly);
  target.microcontroller =
      root.getBool("microcontroller").value_or(target.microcontroller);
  target.variableTensors =
      root.getBool("variable_tensors").value_or(target.variableTensors);
  target.unproven = root.getBool("unproven").value_or(target.unproven);
  target.takesEveryOp = root.getBool("all_ops").value_or(target.takesEveryOp);
  target.conversionMargin =
      root.getNumber("conversion_margin").value_or(target.conversionMargin);
  if (root.has("rewrites"))
    target.rewrites.clear();
  for (const std::string &name : root.getChoices("rewrites", getRewriteNames()))
    target.rewrites.push_back(*symbolizeRewrite(name));
  if (std::optional<TomlTable> table = root.getTable("partition"))
    readPartitionRule(*table);

  for (const std::string &name : root.getChoices("without", getOpNames())) {
    target.takenOps.erase(name);
    for (OpRule &rule : target.rules)
      if (rule.selector.names.contains(name))
        rule.selector.exceptions.insert(name);
  }
  for (const TomlTable &row : root.getTables("ops"))
    readRule(row);

  if (std::optional<TomlTable> table = root.getTable("arena"))
    readArena(*table);
  if (std::optional<TomlTable> table = root.getTable("costs"))
    readCosts(*table, target.costs);
  if (llvm::none_of(target.costs.formulas, pricesEveryOp))
    root.fail("costs", "the target needs a [[costs.ops]] row for all other "
                       "ops: one with no `names`, and with `any = [...]`");
  if (llvm::Error error = root.takeError())
    return error;
  return std::move(target);
}

static llvm::Expected<TargetDescription> parse(StringRef text, StringRef path,
                                               unsigned depth) {
  llvm::Expected<TomlTable> root = TomlTable::parse(text, path, formatVersion);
  if (!root)
    return root.takeError();
  return Reader(*root, path, depth).read();
}

/// Each pass of a compile asks for its targets again, and parsing one takes
/// longer than most of those passes.
static llvm::Expected<TargetDescription>
parseOnce(const BuiltinTarget &target) {
  static std::recursive_mutex mutex;
  static std::map<StringRef, TargetDescription> parsed;
  std::lock_guard lock(mutex);
  if (auto found = parsed.find(target.name); found != parsed.end())
    return found->second;
  llvm::Expected<TargetDescription> fresh = parse(target.text, target.name, 0);
  if (fresh)
    parsed[target.name] = *fresh;
  return fresh;
}

/// A relative path starts at `folder`.
static llvm::Expected<TargetDescription>
load(StringRef nameOrPath, StringRef folder, unsigned depth) {
  constexpr unsigned deepest = 8;
  if (depth > deepest)
    return makeError("'{0}' leads back to itself", nameOrPath);
  for (const BuiltinTarget &builtin : getBuiltinTargets())
    if (isSameName(builtin.name, nameOrPath))
      return parseOnce(builtin);

  llvm::SmallString<128> path(nameOrPath);
  if (!folder.empty())
    llvm::sys::path::make_absolute(folder, path);
  if (!llvm::sys::fs::exists(path))
    return makeError("unknown target '{0}'; give the path of a target file, or "
                     "one of {1}",
                     nameOrPath, llvm::join(Target::getBuiltinNames(), ", "));
  llvm::Expected<std::string> text = readText(path);
  if (!text)
    return text.takeError();
  return parse(*text, path, depth);
}

llvm::Expected<TargetDescription>
litefit::loadDescription(StringRef nameOrPath) {
  return load(nameOrPath, "", 0);
}
