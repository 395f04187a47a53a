//===- GradientsTest.cpp - Gradients against finite differences -----------===//

#include "Accuracy/Reconstruct/Gradients.h"

#include "../Interpreter/Random.h"
#include "Interpreter/Encoding.h"
#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>
#include <numeric>

using namespace litefit;

namespace {
struct Case {
  /// Takes the float arguments `%a` and `%b`, and the constant `%axes`.
  const char *op, *a, *b, *result;
};
class Gradients : public testing::TestWithParam<Case> {};
} // namespace

static std::string makeFunction(const Case &own) {
  std::string text = std::string("!a = tensor<") + own.a + "xf32>\n" +
                     "!b = tensor<" + own.b + "xf32>\n" + "!r = tensor<" +
                     own.result + "xf32>\n";
  return text + R"(!i = tensor<2xi32>
    func.func @main(%a: !a, %b: !b) -> !r {
      %axes = tfl.const dense<[1, 0]> : !i
      %r = tfl.)" +
         own.op + " -> !r\n return %r : !r }";
}

TEST_P(Gradients, PredictHowTheResultChanges) {
  MLIRContext context;
  context.loadDialect<tfl::TFLDialect>();
  auto module = parseSourceString<ModuleOp>(makeFunction(GetParam()), &context);
  ASSERT_TRUE(module);
  auto main = module->lookupSymbol<func::FuncOp>("main");
  Operation *op = main.front().getTerminator()->getPrevNode();
  ASSERT_TRUE(hasGradient(op));

  Random random;
  auto draw = [&](Value value) {
    Tensor tensor =
        cantFail(makeZeros(cast<ShapedType>(value.getType()).getShape()));
    llvm::copy(random.floats(tensor.size()), tensor.data<float>());
    return tensor;
  };
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<BlockArgument>(operand) ? draw(operand)
                                       : cantFail(loadConstant(operand));
  });
  Tensor gradient = draw(op->getResult(0));
  OpRunner runner = cantFail(OpRunner::create(op));
  auto getLoss = [&] {
    Tensor result = cantFail(runner.run(operands)).front();
    return std::inner_product(result.floats().begin(), result.floats().end(),
                              gradient.data<float>(), 0.0);
  };

  for (auto [number, operand] : llvm::enumerate(operands)) {
    if (!operand.isFloat())
      continue;
    Tensor sum = cantFail(makeZeros(operand.getShape()));
    cantFail(addGradient({op, runner, operands, 0, gradient}, number, sum));
    for (auto [element, found] : llvm::zip(operand.floats(), sum.floats())) {
      constexpr float shift = 1e-3f;
      double before = getLoss();
      float old = std::exchange(element, element + shift);
      EXPECT_NEAR(found, (getLoss() - before) / shift, 0.01) << number;
      element = old;
    }
  }
}

static constexpr Case cases[] = {
    {"add %a, %b : (!a, !b)", "2x3x4", "4", "2x3x4"},
    {"sub %a, %b : (!a, !b)", "2x1x4", "3x1", "2x3x4"},
    {"mul %a, %b : (!a, !b)", "2x3x4", "2x3x1", "2x3x4"},
    {"squared_difference %a, %b : (!a, !b)", "3x4", "3x1", "3x4"},
    {"gelu %a : (!a)", "3x4", "1", "3x4"},
    {"prelu %a, %b : (!a, !b)", "3x4", "4", "3x4"},
    {"softmax %a {beta = 2.0 : f32} : (!a)", "3x4", "1", "3x4"},
    {"mean %a, %axes : (!a, !i)", "2x3x4", "1", "4"},
    {"sum %a, %axes {keep_dims = true} : (!a, !i)", "2x3x4", "1", "1x1x4"},
    {"transpose %a, %axes : (!a, !i)", "3x4", "1", "4x3"},
    {"concatenation %a, %b {axis = 1 : i32} : (!a, !b)", "3x4", "3x2", "3x6"},
    {"batch_matmul %a, %b : (!a, !b)", "2x3x4", "4x5", "2x3x5"},
    {"batch_matmul %a, %b {adj_x = true} : (!a, !b)", "2x4x3", "2x4x5",
     "2x3x5"},
    {"batch_matmul %a, %b {adj_y = true} : (!a, !b)", "3x4", "2x5x4", "2x3x5"},
    {"batch_matmul %a, %b {adj_x = true, adj_y = true} : (!a, !b)", "4x3",
     "5x4", "3x5"},
    {R"(average_pool_2d %a {padding = "SAME", stride_h = 2 : i32,
        stride_w = 1 : i32, filter_height = 3 : i32, filter_width = 2 : i32} : (!a))",
     "2x5x3x2", "1", "2x3x3x2"},
    {R"(max_pool_2d %a {padding = "VALID", stride_h = 2 : i32,
        stride_w = 2 : i32, filter_height = 2 : i32, filter_width = 2 : i32} : (!a))",
     "1x4x4x2", "1", "1x2x2x2"}};
INSTANTIATE_TEST_SUITE_P(EachKind, Gradients, testing::ValuesIn(cases));
