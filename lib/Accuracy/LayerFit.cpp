//===- LayerFit.cpp - The integer weights and the bias of one layer -------===//

#include "Accuracy/LayerFit.h"

#include "Accuracy/Rounding.h"
#include "Interpreter/Numerics/Matmul.h"
#include "Interpreter/Numerics/Statistics.h"
#include "Support/Parallel.h"

#include <numeric>

using namespace litefit;

static constexpr int64_t minRows = 8;
/// Work is cut by the problem's size, never by the number of threads.
static constexpr int64_t rowsPerTask = 2048;
/// A channel that is nearly always clamped says little about its bias.
static constexpr float minActiveShare = 0.1;
/// Of neighbours, in a typical image or feature map.
static constexpr double pixelCorrelation = 0.7;

void LayerFit::refineSteps(const Layer &layer, ArrayRef<float> energies) {
  size_t run = matrix.size() / grid.scales.size(), columns = layer.getColumns();
  if (grid.bits > 4 || (run > columns && layer.groups > 1))
    return;
  parallelFor(grid.scales.size(), [&](size_t index, unsigned) {
    size_t first = index * run;
    size_t group = first / columns / layer.getGroupOutputs();
    float &step = grid.scales[index];
    step = searchStep(ArrayRef(matrix).slice(first, run),
                      energies.slice(group * columns + first % columns,
                                     std::min(run, columns)),
                      grid.getLimit(), finestStepShare * step, step);
    if (grid.blockSize)
      step = roundBlockScale(step);
  });
}

void LayerFit::roundToNearest() {
  size_t run = matrix.size() / grid.scales.size();
  for (auto [index, step] : llvm::enumerate(grid.scales))
    roundToSteps(MutableArrayRef(matrix).slice(index * run, run), step,
                 grid.getLimit());
}

void LayerFit::roundAcrossTaps(const Layer &layer) {
  int64_t taps = layer.getTaps(), width = layer.kernelWidth;
  int64_t inputs = layer.getGroupInputs();
  std::vector<float> moments;
  for (int64_t a : llvm::seq(taps))
    for (int64_t b : llvm::seq(taps))
      moments.push_back(
          std::pow(pixelCorrelation,
                   std::hypot(a / width - b / width, a % width - b % width)));
  HessianFactor hessian(moments, taps, /*damping=*/0.01);
  std::vector<float> weights(taps), steps(taps);
  for (int64_t row : llvm::seq(layer.outputs))
    for (int64_t input : llvm::seq(inputs)) {
      size_t first = row * layer.getColumns() + input;
      for (int64_t tap : llvm::seq(taps)) {
        weights[tap] = matrix[first + tap * inputs];
        steps[tap] = getStep(first + tap * inputs);
      }
      hessian.round(weights, steps, grid.getLimit());
      for (int64_t tap : llvm::seq(taps))
        matrix[first + tap * inputs] = weights[tap];
    }
}

namespace {
/// Dense and row-major.
struct Rows {
  float *data;
  int64_t count, width;

  MutableArrayRef<float> operator[](int64_t row) const {
    return {data + row * width, size_t(width)};
  }
  Rows getHalf(bool isSecond) const {
    return {data + isSecond * (count / 2) * width, count / 2, width};
  }
};
} // namespace

static void forEachTask(int64_t rows,
                        function_ref<void(size_t, int64_t, int64_t)> body) {
  parallelFor(llvm::divideCeil(rows, rowsPerTask), [&](size_t task, unsigned) {
    int64_t first = task * rowsPerTask;
    body(task, first, std::min(rowsPerTask, rows - first));
  });
}

/// results += patches * transpose(weights)
static void addProducts(Rows patches, ArrayRef<float> weights, Rows results) {
  forEachTask(patches.count, [&](size_t, int64_t first, int64_t count) {
    multiply({.m = count,
              .n = results.width,
              .k = patches.width,
              .transposeB = true,
              .accumulate = true},
             patches[first].data(), weights.data(), results[first].data());
  });
}

/// transpose(a) * b, averaged over their rows.
static std::vector<float> getMoments(Rows a, Rows b) {
  size_t size = a.width * b.width;
  std::vector<float> parts(llvm::divideCeil(a.count, rowsPerTask) * size);
  forEachTask(a.count, [&](size_t task, int64_t first, int64_t count) {
    multiply({.m = a.width, .n = b.width, .k = count, .transposeA = true},
             a[first].data(), b[first].data(), &parts[task * size]);
  });
  std::vector<float> moments(size);
  for (size_t first = 0; first < parts.size(); first += size)
#pragma clang loop vectorize(enable)
    for (size_t i = 0; i < size; ++i)
      moments[i] += parts[first + i] / a.count;
  return moments;
}

/// Subtracts each column's mean, and returns the means.
static std::vector<float> centre(Rows rows) {
  std::vector<float> means(rows.width), min(means), max(means);
  measureChannels({rows.data, size_t(rows.count * rows.width)}, min, max,
                  means);
  for (float &mean : means)
    mean /= rows.count;
  for (int64_t row = 0; row < rows.count; ++row)
#pragma clang loop vectorize(enable)
    for (int64_t column = 0; column < rows.width; ++column)
      rows.data[row * rows.width + column] -= means[column];
  return means;
}

namespace {
/// Fits the rows of `fit` that belong to one group of the layer.
class GroupSolver {
public:
  GroupSolver(const Layer &layer, const LayerPatches &patches,
              const FitOptions &options, LayerFit &fit, int64_t group)
      : layer(layer), patches(patches), options(options), fit(fit),
        group(group), outputs(layer.getGroupOutputs()) {}

  /// Writes the mean square of each column to `energies`.
  void measure(MutableArrayRef<float> energies);
  /// Moves the float weights to make up for the errors of earlier layers.
  void refit();
  void round();
  void correctBias();

private:
  struct Block {
    Rows patches;
    /// Where each of its columns is in a row of the matrix.
    std::vector<int64_t> columns;
    std::vector<float> means, moments;
    /// The weights that `actual` was computed with.
    std::vector<float> applied;
  };

  size_t getElement(int64_t row, int64_t column) const {
    return (group * outputs + row) * layer.getColumns() + column;
  }
  Rows view(std::vector<float> &results) const {
    return {results.data(), patches.getRows(), outputs};
  }
  std::vector<float> getGroupColumns(const float *rows) const;
  std::vector<float> getWeights(const Block &block) const;
  void setWeights(const Block &block, ArrayRef<float> weights);
  void updateActual(Block &block);
  bool isClampedAlike(size_t element) const;
  std::vector<float> getResiduals() const;
  float getDamping(const Block &block, float least) const;

  const Layer &layer;
  const LayerPatches &patches;
  const FitOptions &options;
  LayerFit &fit;
  int64_t group, outputs;
  std::vector<Block> blocks;
  /// The results, for each row of the patches. Only the expected are clamped.
  std::vector<float> expected, actual;
};
} // namespace

/// Zeros if `rows` is null.
std::vector<float> GroupSolver::getGroupColumns(const float *rows) const {
  std::vector<float> own(patches.getRows() * outputs);
  for (int64_t row = 0; rows && row < patches.getRows(); ++row)
    for (int64_t output = 0; output < outputs; ++output)
      own[row * outputs + output] =
          rows[row * layer.outputs + group * outputs + output];
  return own;
}

std::vector<float> GroupSolver::getWeights(const Block &block) const {
  std::vector<float> weights;
  weights.reserve(outputs * block.columns.size());
  for (int64_t row : llvm::seq(outputs))
    for (int64_t column : block.columns)
      weights.push_back(fit.matrix[getElement(row, column)]);
  return weights;
}

/// The bias takes back what the change does to the mean patch.
void GroupSolver::setWeights(const Block &block, ArrayRef<float> weights) {
  const float *weight = weights.data();
  for (int64_t row : llvm::seq(outputs))
    for (auto [column, mean] : llvm::zip_equal(block.columns, block.means)) {
      float &old = fit.matrix[getElement(row, column)];
      fit.bias[group * outputs + row] -= (*weight - old) * mean;
      old = *weight++;
    }
}

void GroupSolver::updateActual(Block &block) {
  std::vector<float> changes = getWeights(block);
  for (auto [change, applied] : llvm::zip_equal(changes, block.applied))
    change -= applied;
  block.applied = getWeights(block);
  addProducts(block.patches, changes, view(actual));
}

void GroupSolver::measure(MutableArrayRef<float> energies) {
  actual = getGroupColumns(patches.getAddends());
  const float *bias = &fit.bias[group * outputs];
  for (size_t first = 0; first < actual.size(); first += outputs)
    for (int64_t output = 0; output < outputs; ++output)
      actual[first + output] += bias[output];
  size_t count = patches.getBlocks().size() / layer.groups;
  for (ColumnBlock place : patches.getBlocks().slice(group * count, count)) {
    Block &block =
        blocks.emplace_back(Block{{patches.getPatches(place), patches.getRows(),
                                   patches.getWidth(place)}});
    int64_t inputs = layer.getGroupInputs();
    for (int64_t tap : llvm::seq(layer.getTaps()))
      for (int64_t input : llvm::seq(place.inputs))
        block.columns.push_back(tap * inputs + place.firstInput % inputs +
                                input);

    block.applied = getWeights(block);
    addProducts(block.patches, block.applied, view(actual));
    block.means = options.correctsBias
                      ? centre(block.patches)
                      : std::vector<float>(block.columns.size());
    block.moments = getMoments(block.patches, block.patches);
    for (auto [i, column] : llvm::enumerate(block.columns))
      energies[column] = block.moments[i * (block.columns.size() + 1)];
  }
  expected =
      patches.getTargets() ? getGroupColumns(patches.getTargets()) : actual;
  clampFloats(expected, options.bounds, expected.data());
}

/// An error that the clamp hides is not worth correcting.
bool GroupSolver::isClampedAlike(size_t element) const {
  auto [min, max] = options.bounds;
  float a = expected[element], b = actual[element];
  return ((a <= min) & (b <= min)) | ((a >= max) & (b >= max));
}

std::vector<float> GroupSolver::getResiduals() const {
  auto [min, max] = options.bounds;
  std::vector<float> residuals(expected.size());
#pragma clang loop vectorize(enable)
  for (size_t i = 0; i < residuals.size(); ++i)
    residuals[i] = expected[i] - std::min(std::max(actual[i], min), max);
  return residuals;
}

/// The fewer rows for each column, the less the moments can be trusted.
float GroupSolver::getDamping(const Block &block, float least) const {
  return least + 0.1f * block.patches.width / block.patches.count;
}

/// Each half of the rows comes from other samples and proposes a change. What
/// they don't agree on is noise, so the change is cut by its share.
void GroupSolver::refit() {
  float ridge = fit.grid.bits > 4 ? 1 : 0.01;
  for (Block &block : blocks) {
    std::vector<float> residuals = getResiduals();
    HessianFactor hessian(block.moments, block.columns.size(),
                          getDamping(block, ridge));
    std::vector<float> slopes[2], changes[2];
    for (bool half : {false, true}) {
      changes[half] = slopes[half] = getMoments(view(residuals).getHalf(half),
                                                block.patches.getHalf(half));
      hessian.solve(changes[half]);
    }
    auto getGain = [&](int slope, int change) {
      return std::inner_product(slopes[slope].begin(), slopes[slope].end(),
                                changes[change].begin(), 0.0);
    };
    double agreed = getGain(0, 1);
    if (!(agreed > 0))
      continue;
    float share = 4 * agreed / (getGain(0, 0) + 2 * agreed + getGain(1, 1));
    std::vector<float> weights = getWeights(block);
    for (auto [weight, first, second] :
         llvm::zip_equal(weights, changes[0], changes[1]))
      weight += share * (first + second) / 2;
    setWeights(block, weights);
    if (&block != &blocks.back())
      updateActual(block);
  }
}

void GroupSolver::round() {
  for (const Block &block : blocks) {
    size_t width = block.columns.size();
    // Without correlations to use, each weight goes to its nearest step.
    HessianFactor hessian(
        options.compensates ? block.moments : std::vector<float>(width * width),
        width, getDamping(block, 0.01));
    std::vector<float> weights = getWeights(block);
    parallelFor(outputs, [&](size_t row, unsigned) {
      auto steps = llvm::map_to_vector<64>(block.columns, [&](int64_t column) {
        return fit.getStep(getElement(row, column));
      });
      hessian.round(MutableArrayRef(weights).slice(row * width, width), steps,
                    fit.grid.getLimit());
    });
    setWeights(block, weights);
  }
}

void GroupSolver::correctBias() {
  for (Block &block : blocks)
    updateActual(block);
  std::vector<float> residuals = getResiduals(), sums(outputs), active(outputs);
  for (size_t first = 0; first < residuals.size(); first += outputs)
    for (int64_t output = 0; output < outputs; ++output) {
      sums[output] += residuals[first + output];
      active[output] += !isClampedAlike(first + output);
    }
  for (int64_t output : llvm::seq(outputs))
    fit.bias[group * outputs + output] +=
        sums[output] /
        std::max(active[output], minActiveShare * patches.getRows());
}

std::optional<LayerFit> litefit::fitLayer(const Layer &layer, WeightGrid grid,
                                          const LayerPatches &patches,
                                          const FitOptions &options) {
  if (patches.getRows() < minRows)
    return std::nullopt;
  LayerFit fit{layer.getMatrix(), std::move(grid), layer.getBias()};
  std::vector<GroupSolver> solvers;
  for (int64_t group : llvm::seq(layer.groups))
    solvers.emplace_back(layer, patches, options, fit, group);
  // One group alone leaves the threads to the loops inside it.
  auto forEachGroup = [&](function_ref<void(size_t, unsigned)> body) {
    solvers.size() == 1 ? body(0, 0) : parallelFor(solvers.size(), body);
  };

  size_t columns = layer.getColumns();
  std::vector<float> energies(layer.groups * columns);
  forEachGroup([&](size_t group, unsigned) {
    solvers[group].measure(
        MutableArrayRef(energies).slice(group * columns, columns));
    if (patches.getTargets() && options.compensates)
      solvers[group].refit();
  });
  if (!findExtremes(energies).finite || !findExtremes(fit.matrix).finite)
    return std::nullopt;
  if (options.compensates)
    fit.refineSteps(layer, energies);
  forEachGroup([&](size_t group, unsigned) {
    solvers[group].round();
    if (options.correctsBias)
      solvers[group].correctBias();
  });
  return findExtremes(fit.bias).finite ? std::optional(std::move(fit))
                                       : std::nullopt;
}
