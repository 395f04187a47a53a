//===- FitLanguageWeights.cpp - Rounds a decoder's weights, on text -------===//

#include "Dialect/Precision.h"
#include "Interpreter/Numerics/Elementwise.h"
#include "Language/BlockRounding.h"
#include "Language/InputScaling.h"
#include "Language/Moments.h"
#include "Language/PanelSearch.h"
#include "Language/Passes.h"
#include "Language/WeightUsers.h"
#include "Quantize/Weights.h"
#include "Support/Parallel.h"
#include "Support/Progress.h"

#include <cmath>

namespace litefit {
#define GEN_PASS_DEF_FITLANGUAGEWEIGHTSPASS
#include "Language/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using llvm::Error;

/// Of both models' activations. A wide model is fitted on fewer tokens.
static constexpr size_t maxHeldBytes = size_t(2) << 30;
/// The share of the least-squares step that a layer takes, given many tokens.
static constexpr float refitShare = 0.75;
static constexpr float leastDamping = 0.01, dampingOfScarcity = 0.1;
/// A table is also read a row at a time, where its errors can't cancel.
static constexpr float tableDamping = 0.05;

namespace {
/// The layers of a stage that are fitted and read one input.
struct Group {
  SmallVector<unsigned, 3> layers;
  std::optional<Moments> moments;
};

class Fitter {
public:
  Fitter(const LanguageModel &model, const std::vector<Stage> &stages,
         const Windows &windows, const FitLanguageWeightsPassOptions &options)
      : stages(stages), options(options), users(findWeightUsers(model.module)),
        exact(windows), actual(windows),
        tokens(windows.size() * windows.front().size()) {}

  Error run();

private:
  WeightUsers &getUsers(const Stage::Layer &layer) {
    return users.find(getWeightsValue(layer.op))->second;
  }
  bool canFit(const Stage::Layer &layer);
  SmallVector<Group, 1> findGroups(const Stage &stage);
  Error fitStage(const Stage &stage);
  /// Returns the factors that the layers' input now has; none if it has none.
  std::vector<float> fitGroup(ArrayRef<const WeightUsers *> group,
                              const Moments &moments);

  const std::vector<Stage> &stages;
  const FitLanguageWeightsPassOptions &options;
  WeightMap users;
  /// How many layers of the stages read each matrix.
  DenseMap<Attribute, unsigned> readers;
  Activations exact, actual;
  size_t tokens;
};
} // namespace

/// A matrix that several layers read has no one input to be fitted to.
bool Fitter::canFit(const Stage::Layer &layer) {
  Attribute weights = getWeightsValue(layer.op);
  tfl::PrecisionAttr precision = tfl::getPrecision(layer.op);
  if (!users.contains(weights) || readers[weights] != 1 || !precision ||
      !precision.getDynamic() || precision.getPerTensor() ||
      (!precision.getBlockSize() &&
       precision.getWeights() != tfl::NumberFormat::Int8))
    return false;
  WeightUsers &own = getUsers(layer);
  llvm::erase_if(own.ops, [&](Operation *op) {
    return tfl::getPrecision(op) != precision;
  });
  return std::isfinite(getMagnitude(own.getValues()));
}

SmallVector<Group, 1> Fitter::findGroups(const Stage &stage) {
  llvm::MapVector<std::pair<unsigned, int64_t>, Group> groups;
  for (auto [number, layer] : llvm::enumerate(stage.layers))
    if (canFit(layer))
      groups[{layer.input, getUsers(layer).getColumns()}].layers.push_back(
          number);
  return llvm::to_vector<1>(llvm::make_second_range(groups));
}

static std::vector<float> measureColumns(ArrayRef<const WeightUsers *> group) {
  size_t width = group.front()->getColumns(), rows = 0;
  std::vector<float> energies(width);
  for (const WeightUsers *users : group)
    for (ArrayRef<float> rest = users->getValues(); !rest.empty();
         rest = rest.drop_front(width), ++rows)
      for (size_t column = 0; column < width; ++column)
        energies[column] += rest[column] * rest[column];
  for (float &energy : energies)
    energy /= rows;
  return energies;
}

static unsigned getBlockSize(const WeightUsers *users) {
  return tfl::getPrecision(users->ops.front()).getBlockSize();
}

static void roundWeights(const WeightUsers &users, const BlockRounder &rounder,
                         const Moments &moments, float step) {
  ArrayRef<float> weights = users.getValues();
  size_t width = users.getColumns(), block = getBlockSize(&users);
  size_t scalesInRow = block ? width / block : 1;
  WeightGrid grid{block ? 4u : 8u, 0, unsigned(block),
                  std::vector<float>(users.getRows() * scalesInRow)};
  std::vector<int8_t> integers(weights.size());
  auto round = [&](size_t index, unsigned) {
    size_t row = index * panelRows;
    ArrayRef<float> own =
        weights.drop_front(row * width).take_front(panelRows * width);
    std::vector<float> pull;
    if (step > 0)
      pull = moments.getPull(own, row);
    for (float &value : pull)
      value *= step;
    rounder.round(own, pull, block,
                  MutableArrayRef(integers).drop_front(row * width),
                  MutableArrayRef(grid.scales).drop_front(row * scalesInRow));
  };
  parallelFor(llvm::divideCeil(users.getRows(), panelRows), round);
  setWeights(users.ops, grid, integers);
  llvm::for_each(users.ops, setDynamicOptions);
}

std::vector<float> Fitter::fitGroup(ArrayRef<const WeightUsers *> group,
                                    const Moments &moments) {
  if (!moments.isFinite())
    return {};
  // The fewer tokens there are for each input, the less they are believed.
  float scarcity = float(group.front()->getColumns()) / tokens;
  bool hasTable = llvm::any_of(group, std::mem_fn(&WeightUsers::isTable));
  bool scales = options.scaling && llvm::all_of(group, [](auto *users) {
                  return canScaleInputs(*users);
                });
  BlockRounder rounder(moments.getProducts(), measureColumns(group),
                       {.blockSizes = llvm::map_to_vector(group, getBlockSize),
                        .damping = (hasTable ? tableDamping : leastDamping) +
                                   scarcity * dampingOfScarcity,
                        .scales = scales,
                        .compensates = options.rounding});
  float step = options.refit && options.rounding && !hasTable
                   ? refitShare / (1 + scarcity)
                   : 0;
  for (const WeightUsers *users : group)
    roundWeights(*users, rounder, moments, step);
  if (!scales)
    return {};
  scaleInputs(group, rounder.getInputFactors());
  return rounder.getInputFactors();
}

Error Fitter::fitStage(const Stage &stage) {
  llvm::Expected<StageRunner> runner = StageRunner::create(stage);
  if (!runner)
    return runner.takeError();
  bool isLast = &stage == &stages.back();
  SmallVector<Group, 1> groups = findGroups(stage);
  for (Group &group : groups)
    if (const Stage::Layer &layer = stage.layers[group.layers.front()];
        group.layers.size() > 1 || !layer.stream)
      group.moments = Moments::ofInput(
          layer.input, getUsers(layer).getColumns(), actual.batches,
          getUsers(layer).isTable() ? ArrayRef<Batch>()
                                    : ArrayRef(exact.batches));
  if (Error error = isLast ? Error::success() : exact.advance(*runner))
    return error;

  std::vector<std::vector<float>> factors(stage.layers.size());
  for (Group &group : groups) {
    if (!group.moments)
      group.moments = Moments::ofStream(stage.layers[group.layers.front()],
                                        actual.batches, exact.batches);
    std::vector<float> own = fitGroup(
        llvm::map_to_vector(group.layers,
                            [&](unsigned layer) -> const WeightUsers * {
                              return &getUsers(stage.layers[layer]);
                            }),
        *group.moments);
    for (unsigned layer : group.layers)
      factors[layer] = own;
  }
  if (isLast)
    return Error::success();

  // What the batches hold was computed before the factors were there.
  auto scale = [&](unsigned layer, Tensor &input) -> Error {
    auto width = std::ssize(factors[layer]);
    if (width == 0)
      return Error::success();
    Tensor held = input;
    if (Error error =
            Tensor::allocate(held.getKind(), held.getShape()).moveInto(input))
      return error;
    combineFloats(BinaryFunction::Mul, {held.data<float>(), width},
                  {factors[layer].data()}, held.size() / width, width, {},
                  input.data<float>());
    return Error::success();
  };
  if (Error error = runner->reloadLayers())
    return error;
  return actual.advance(*runner, {.before = scale});
}

Error Fitter::run() {
  size_t layers = 0;
  for (const Stage &stage : stages)
    for (const Stage::Layer &layer : stage.layers)
      ++readers[getWeightsValue(layer.op)], ++layers;
  Progress progress("Fitting weights", layers);
  for (const Stage &stage : stages) {
    if (Error error = fitStage(stage))
      return error;
    progress.advance(stage.layers.size());
  }
  return Error::success();
}

static size_t countAffordableTokens(ArrayRef<Stage> stages) {
  size_t bytes = 1;
  for (const Stage &stage : stages) {
    size_t elements = 0;
    for (Value input : stage.inputs)
      elements += cast<ShapedType>(input.getType()).getNumElements();
    bytes =
        std::max(bytes, 2 * sizeof(float) * elements / stage.signature->length);
  }
  return maxHeldBytes / bytes;
}

namespace {
struct FitLanguageWeightsPass
    : litefit::impl::FitLanguageWeightsPassBase<FitLanguageWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::optional<PassText> text =
        PassText::open(module, shared, data, tokenizer);
    if (!text)
      return signalPassFailure();
    std::vector<Stage> stages = planStages(text->model, /*usesPrefill=*/true);
    if (stages.size() == 1) {
      emitWarning(module.getLoc(),
                  "not fitting the weights to text, since litefit can't run "
                  "this model a layer at a time; they are rounded to nearest");
      return;
    }
    Windows windows = takeEvenly(
        text->windows,
        countAffordableTokens(stages) / text->model.getWindowLength() + 1);
    FitLanguageWeightsPassOptions options{
        .rounding = rounding, .refit = refit, .scaling = scaling};
    if (failed(report(module,
                      Fitter(text->model, stages, windows, options).run())))
      signalPassFailure();
  }

  const Windows *shared = nullptr;
};
} // namespace

std::unique_ptr<Pass>
litefit::createFitLanguageWeightsPass(FitLanguageWeightsPassOptions options,
                                      const Windows &windows) {
  auto pass = std::make_unique<FitLanguageWeightsPass>(std::move(options));
  pass->shared = &windows;
  return pass;
}
