//===- Target.cpp - What a device runs, and at what cost ------------------===//

#include "Targets/Target.h"

#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Quantized.h"
#include "Targets/Description.h"
#include "llvm/ADT/StringExtras.h"

using namespace litefit;

static constexpr StringRef rewriteNames[] = {
#define REWRITE(enumerator, name, ...) name,
#include "Targets/Rewrites.def"
};

ArrayRef<StringRef> litefit::getRewriteNames() { return rewriteNames; }

std::optional<Rewrite> litefit::symbolizeRewrite(StringRef name) {
  const StringRef *found = llvm::find(rewriteNames, name);
  if (found == std::end(rewriteNames))
    return std::nullopt;
  return Rewrite(found - rewriteNames);
}

llvm::Expected<Target> Target::load(StringRef nameOrPath) {
  llvm::Expected<TargetDescription> loaded = loadDescription(nameOrPath);
  if (!loaded)
    return loaded.takeError();
  return Target(std::make_shared<TargetDescription>(std::move(*loaded)));
}

SmallVector<StringRef> Target::getBuiltinNames() {
  SmallVector<StringRef> names =
      llvm::map_to_vector(getBuiltinTargets(), [](const BuiltinTarget &target) {
        return StringRef(target.name);
      });
  llvm::sort(names);
  return names;
}

bool Target::isCalled(StringRef name) const {
  return isSameName(name, getName()) || isSameName(name, getDeviceName());
}

StringRef Target::getName() const { return description->name; }
StringRef Target::getDeviceName() const { return description->deviceName; }
bool Target::isProcessor() const { return !description->host; }
bool Target::isIntegerOnly() const { return description->integerOnly; }
bool Target::isMicrocontroller() const { return description->microcontroller; }
bool Target::isUnproven() const { return description->unproven; }
bool Target::hasEstimatedCosts() const { return description->costs.estimated; }
StringRef Target::getCostSource() const { return description->costs.source; }
ArrayRef<Rewrite> Target::getRewrites() const { return description->rewrites; }

bool Target::loadsVariableTensors() const {
  return description->variableTensors;
}

Target Target::getHost() const {
  return isProcessor() ? *this : Target(description->host);
}

const PartitionRule &Target::getPartitionRule() const {
  return description->partitionRule;
}

//===----------------------------------------------------------------------===//
// Limits
//===----------------------------------------------------------------------===//

/// The op that makes the only operand of `op`, if any.
static Operation *getOnlySource(Operation *op) {
  return op && op->getNumOperands() == 1 ? op->getOperand(0).getDefiningOp()
                                         : nullptr;
}

bool TargetDescription::runsAtLoad(Operation *op) const {
  // Sparse half-precision weights take two steps, and nothing takes more.
  Operation *source = getOnlySource(op);
  bool readsConstant = op->getNumOperands() == 0 ||
                       isa_and_present<tfl::ConstOp>(source) ||
                       (isa_and_present<tfl::ConstOp>(getOnlySource(source)) &&
                        runsAtLoad(source));
  return readsConstant && llvm::any_of(rules, [&](const OpRule &rule) {
           return rule.atLoad &&
                  rule.selector.matches(tfl::getOperatorName(op), {op, *this});
         });
}

bool TargetDescription::isConstant(Value tensor) const {
  Operation *source = tensor.getDefiningOp();
  return source && (isa<tfl::ConstOp>(source) || runsAtLoad(source));
}

bool Target::runsAtLoad(Operation *op) const {
  return description->runsAtLoad(op);
}

static int getVersion(Operation *op) {
  if (auto opaque = dyn_cast<tfl::OpaqueOp>(op))
    return opaque.getVersion();
  return tfl::getRequiredVersion(cast<tfl::BuiltinOpInterface>(op));
}

/// The type of the op's input or of a result, if it is not among `types`.
static std::optional<StringRef> findOtherType(Operation *op,
                                              ArrayRef<std::string> types) {
  SmallVector<Type> tensors(op->getResultTypes());
  if (Value input = getMainInput(op))
    tensors.insert(tensors.begin(), input.getType());
  for (Type tensor : tensors)
    if (!types.empty() && !llvm::is_contained(types, getTypeName(tensor)))
      return getTypeName(tensor);
  return std::nullopt;
}

static std::string complain(const OpRule &rule, const Twine &need,
                            const Twine &fact) {
  const std::optional<Expression> &condition = rule.selector.condition;
  return ("needs " + need + (condition ? " when " + condition->text : "") +
          ", but " + fact)
      .str();
}

static std::optional<std::string> checkAll(const OpRule &rule,
                                           ArrayRef<Expression> conditions,
                                           const Subject &subject) {
  for (const Expression &condition : conditions)
    if (!condition.holds(subject))
      return complain(rule, condition.text, condition.explain(subject));
  return std::nullopt;
}

static bool isTooNew(Operation *op, const OpRule &rule) {
  return rule.maxVersion && getVersion(op) > int64_t(*rule.maxVersion);
}

static std::optional<std::string> checkRule(const OpRule &rule,
                                            const Subject &subject) {
  if (std::optional<StringRef> type = findOtherType(subject.op, rule.types))
    return complain(rule, llvm::join(rule.types, " or "), "has " + *type);
  if (isTooNew(subject.op, rule))
    return complain(rule, "op version <= " + Twine(*rule.maxVersion),
                    "has version " + Twine(getVersion(subject.op)));
  return checkAll(rule, rule.limits, subject);
}

std::optional<std::string> Target::findBrokenLimit(Operation *op) const {
  if (!tfl::isOperator(op) || runsAtLoad(op))
    return std::nullopt;
  StringRef name = tfl::getOperatorName(op);
  if (!description->takesEveryOp && !description->takenOps.contains(name))
    return (getName() + " has no " + name).str();
  Subject subject{op, *description};
  for (const OpRule &rule : description->rules)
    if (rule.selector.matches(name, subject))
      if (std::optional<std::string> broken = checkRule(rule, subject))
        return broken;
  return std::nullopt;
}

std::optional<std::string> Target::findFault(Operation *op) const {
  if (!tfl::isOperator(op) || runsAtLoad(op))
    return std::nullopt;
  Subject subject{op, *description};
  for (const OpRule &rule : description->rules)
    if (!rule.correctIf.empty() &&
        rule.selector.matches(tfl::getOperatorName(op), subject))
      if (auto fault = checkAll(rule, rule.correctIf, subject))
        return "for a right result it " + *fault;
  return std::nullopt;
}

std::optional<std::string> Target::findUnsupportedReason(Operation *op) const {
  std::optional<std::string> broken = findBrokenLimit(op);
  return broken ? broken : findFault(op);
}

std::vector<Check> Target::getChecks(Operation *op) const {
  std::vector<Check> checks;
  Subject subject{op, *description};
  if (runsAtLoad(op))
    return checks;
  for (auto [row, rule] : llvm::enumerate(description->rules)) {
    if (!rule.selector.matches(tfl::getOperatorName(op), subject))
      continue;
    if (!rule.types.empty())
      checks.push_back({row, "types", 0, !findOtherType(op, rule.types)});
    if (rule.maxVersion)
      checks.push_back({row, "max_version", 0, !isTooNew(op, rule)});
    for (auto [index, limit] : llvm::enumerate(rule.limits))
      checks.push_back({row, "limits", index, limit.holds(subject)});
    for (auto [index, condition] : llvm::enumerate(rule.correctIf))
      checks.push_back({row, "correct_if", index, condition.holds(subject)});
  }
  return checks;
}

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

/// The columns of the cost table that may price `op`, the best first.
static SmallVector<StringRef, 3> getKinds(Operation *op) {
  Value input = getMainInput(op), weights = tfl::getWeights(op);
  if (!input)
    return {anyKind};
  if (weights && tfl::isFloat32(input) && tfl::getQuantizedType(weights))
    return {hybridKind, anyKind, "float32"};
  StringRef type = getTypeName(input.getType());
  // Failing all else, a type is as fast as the usual one of its width.
  return {type, anyKind, type.ends_with("int8") ? "int8" : "float32"};
}

double Target::getOpCost(Operation *op) const {
  if (!tfl::isOperator(op) || runsAtLoad(op))
    return 0;
  Subject subject{op, *description};
  StringRef name = tfl::getOperatorName(op);
  SmallVector<StringRef, 3> kinds = getKinds(op);
  for (const CostFormula &formula : description->costs.formulas) {
    if (!formula.selector.matches(name, subject))
      continue;
    const StringRef *kind = llvm::find_if(kinds, [&](StringRef kind) {
      return formula.coefficients.contains(kind);
    });
    if (kind == kinds.end())
      continue;
    double sum = 0;
    for (auto [term, coefficient] :
         llvm::zip_equal(formula.terms, formula.coefficients.at(*kind))) {
      Datum value = coefficient > 0 ? term.evaluate(subject) : Datum();
      const auto *number = value.getIf<double>();
      if (number && std::isfinite(*number) && *number > 0)
        sum += coefficient * *number;
    }
    return sum;
  }
  return 0;
}

namespace {

/// A QUANTIZE or DEQUANTIZE that is in no model, for asking about.
class Conversion {
public:
  Conversion(Type from, Type to) {
    Location loc = UnknownLoc::get(from.getContext());
    Value input = block.addArgument(from, loc);
    OpBuilder builder(from.getContext());
    builder.setInsertionPointToEnd(&block);
    if (isa<FloatType>(getElementTypeOrSelf(to)))
      tfl::DequantizeOp::create(builder, loc, to, input);
    else
      tfl::QuantizeOp::create(builder, loc, to, input);
  }

  Operation *get() { return &block.front(); }

private:
  Block block;
};

} // namespace

bool Target::supportsConversion(Type from, Type to) const {
  return from == to || supports(Conversion(from, to).get());
}

double Target::getConversionCost(Type from, Type to) const {
  return from == to ? 0 : getOpCost(Conversion(from, to).get());
}

double Target::getConversionMargin() const {
  return description->conversionMargin;
}

double Target::getTransferCost(Type tensor) const {
  return description->costs.perTransfer +
         description->costs.perByte * estimateBytes(tensor);
}

double Target::getPartitionCost() const {
  return description->costs.perPartition;
}
