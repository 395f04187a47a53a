//===- IntegerForms.cpp - Equal forms of ops that have no integer kernel --===//

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/UnaryOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Simplify/Rewrites.h"

using namespace litefit;
using namespace litefit::tfl;

static bool isAllFloat32(Operation *op) {
  return llvm::all_of(op->getOperands(), isFloat32) &&
         llvm::all_of(op->getResults(), isFloat32);
}

/// The new op keeps the fused activation of `op`.
template <typename NewOp>
static LogicalResult replaceBy(Operation *op, ValueRange operands,
                               PatternRewriter &rewriter) {
  NewOp equal = createOp<NewOp>(rewriter, op->getLoc(),
                                op->getResult(0).getType(), operands);
  if (Attribute activation = op->getAttr(fusedActivationAttrName))
    equal->setAttr(fusedActivationAttrName, activation);
  replaceAndRename(rewriter, op, equal);
  return success();
}

static LogicalResult rewriteNeg(NegOp op, PatternRewriter &rewriter) {
  if (!isAllFloat32(op))
    return failure();
  Value minusOne =
      createFloatConstant(rewriter, getDerivedLoc(op, "/factor"), {}, -1);
  return replaceBy<MulOp>(op, {op.getInput(), minusOne}, rewriter);
}

static LogicalResult rewriteSquare(SquareOp op, PatternRewriter &rewriter) {
  if (!isAllFloat32(op))
    return failure();
  return replaceBy<MulOp>(op, {op.getInput(), op.getInput()}, rewriter);
}

static LogicalResult rewriteDivByConstant(DivOp op, PatternRewriter &rewriter) {
  Value divisor = op.getRhs();
  if (!isAllFloat32(op) || viewFloats(divisor).empty())
    return failure();
  // Equal reciprocals of a shared divisor are merged later.
  auto reciprocals = llvm::map_to_vector(viewFloats(divisor),
                                         [](float value) { return 1 / value; });
  if (!llvm::all_of(reciprocals, [](float x) { return std::isnormal(x); }))
    return failure();
  Value factor =
      createFloatConstant(rewriter, getDerivedLoc(divisor, "/reciprocal"),
                          getDims(divisor), reciprocals);
  return replaceBy<MulOp>(op, {op.getLhs(), factor}, rewriter);
}

static LogicalResult rewriteDivBySqrt(DivOp op, PatternRewriter &rewriter) {
  auto root = op.getRhs().getDefiningOp<SqrtOp>();
  if (!root || !isAllFloat32(op) || !isAllFloat32(root))
    return failure();
  Value factor = createOp<RsqrtOp>(rewriter, getDerivedLoc(root, "/reciprocal"),
                                   root.getType(), root.getInput());
  return replaceBy<MulOp>(op, {op.getLhs(), factor}, rewriter);
}

static LogicalResult rewritePow(PowOp op, PatternRewriter &rewriter) {
  Value base = op.getLhs();
  std::optional<float> exponent = getScalar(op.getRhs());
  if (!exponent || !isAllFloat32(op) || !broadcastsInto(op.getRhs(), base))
    return failure();
  if (*exponent == 0.5)
    return replaceBy<SqrtOp>(op, base, rewriter);
  if (*exponent == -0.5)
    return replaceBy<RsqrtOp>(op, base, rewriter);
  if (*exponent == 2)
    return replaceBy<MulOp>(op, {base, base}, rewriter);
  if (*exponent != 3)
    return failure();
  Value square = createOp<MulOp>(rewriter, getDerivedLoc(base, "/square"),
                                 op.getType(), {base, base});
  return replaceBy<MulOp>(op, {square, base}, rewriter);
}

/// log(logistic(|x|)), which lies between -0.7 and 0.
static Value createSoftplusBend(Value x, Value named, OpBuilder &builder) {
  Value size =
      createOp<AbsOp>(builder, getDerivedLoc(named, "/abs"), x.getType(), x);
  Value gate = createOp<LogisticOp>(builder, getDerivedLoc(named, "/logistic"),
                                    x.getType(), size);
  return createOp<LogOp>(builder, getDerivedLoc(named, "/bend"), x.getType(),
                         gate);
}

/// Null unless `value` is the float result of an `Op`, and has no other reader.
template <typename Op>
static Op getPrivateSource(Value value) {
  auto op = value.getDefiningOp<Op>();
  return op && value.hasOneUse() && isAllFloat32(op) &&
                 getFusedActivation(op) == "NONE"
             ? op
             : Op();
}

/// In log(exp(x) + 1) the sum spans decades. No value of relu(x) - bend does.
static LogicalResult rewriteSoftplus(LogOp op, PatternRewriter &rewriter,
                                     ModelFacts &facts) {
  auto sum = getPrivateSource<AddOp>(op.getInput());
  if (!sum || !facts.willQuantize())
    return failure();
  Value power = sum.getLhs(), one = sum.getRhs();
  if (getScalar(power))
    std::swap(power, one);
  auto exp = getPrivateSource<ExpOp>(power);
  if (!exp || getScalar(one) != 1 || !broadcastsInto(one, power))
    return failure();
  Value x = exp.getInput();
  Value ramp =
      createOp<ReluOp>(rewriter, getDerivedLoc(op, "/ramp"), x.getType(), x);
  return replaceBy<SubOp>(op, {ramp, createSoftplusBend(x, op, rewriter)},
                          rewriter);
}

/// Likewise, log(logistic(x)) is min(x, 0) + bend.
static LogicalResult rewriteLogSigmoid(LogOp op, PatternRewriter &rewriter,
                                       ModelFacts &facts) {
  auto gate = getPrivateSource<LogisticOp>(op.getInput());
  if (!gate || !facts.willQuantize() || gate.getInput().getDefiningOp<AbsOp>())
    return failure();
  Value x = gate.getInput();
  Value zero =
      createFloatConstant(rewriter, getDerivedLoc(op, "/zero"), {}, 0.0F);
  Value ramp = createOp<MinimumOp>(rewriter, getDerivedLoc(op, "/ramp"),
                                   x.getType(), {x, zero});
  return replaceBy<AddOp>(op, {ramp, createSoftplusBend(x, op, rewriter)},
                          rewriter);
}

/// Adds in a balanced tree, where each term is rounded least often.
static LogicalResult rewriteAddN(AddNOp op, PatternRewriter &rewriter) {
  SmallVector<Value> terms(op.getInputs());
  if (terms.size() < 2 || !isAllFloat32(op))
    return failure();
  for (size_t next = 0; next + 2 < terms.size(); next += 2)
    terms.push_back(
        createOp<AddOp>(rewriter, getDerivedLoc(op, "/sum" + Twine(next / 2)),
                        op.getType(), {terms[next], terms[next + 1]}));
  return replaceBy<AddOp>(op, ArrayRef(terms).take_back(2), rewriter);
}

void litefit::addSoftplusRewrites(Rewrites &rewrites) {
  rewrites.add(rewriteSoftplus);
  rewrites.add(rewriteLogSigmoid);
}

void litefit::addIntegerFormRewrites(Rewrites &rewrites) {
  rewrites.add(rewriteNeg);
  rewrites.add(rewriteSquare);
  rewrites.add(rewriteDivByConstant);
  rewrites.add(rewriteDivBySqrt);
  rewrites.add(rewritePow);
  rewrites.add(rewriteAddN);
}
