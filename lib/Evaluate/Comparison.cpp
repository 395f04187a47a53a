//===- Comparison.cpp - The error at a model's outputs --------------------===//

#include "Evaluate/Comparison.h"

#include "Evaluate/Signatures.h"
#include "Interpreter/Numerics/Statistics.h"
#include "Support/Error.h"

#include <cmath>
#include <numeric>

using namespace litefit;
using namespace mlir;

static constexpr double sqnrLimit = 150;
/// Enough of one output of one sample for a close estimate of its error.
static constexpr int64_t maxKeptElements = 1 << 17;

double litefit::computeSqnr(double signal, double noise) {
  if (noise == 0)
    return sqnrLimit;
  double decibels = 10 * std::log10(signal / noise);
  return decibels > -sqnrLimit ? std::min(decibels, sqnrLimit) : -sqnrLimit;
}

static std::optional<double> getPercent(int64_t part, int64_t whole) {
  if (whole == 0)
    return std::nullopt;
  return 100.0 * part / whole;
}

std::optional<double> OutputError::getAgreement() const {
  return getPercent(agreeing, answers);
}

std::optional<double> OutputError::getTop1() const {
  return getPercent(correct, labelled);
}

std::optional<double> OutputError::getReferenceTop1() const {
  return getPercent(referenceCorrect, labelled);
}

double Comparison::getLoss() const {
  return std::accumulate(sampleLosses.begin(), sampleLosses.end(), 0.0);
}

std::optional<double> Comparison::getWorstSqnr() const {
  std::optional<double> worst;
  for (const OutputError &output : outputs)
    worst = std::min(worst.value_or(sqnrLimit), output.getSqnr());
  return worst;
}

//===----------------------------------------------------------------------===//
// One output of one sample
//===----------------------------------------------------------------------===//

static int64_t getRowLength(const Tensor &tensor) {
  return tensor.getRank() == 0 ? 1 : tensor.getShape().back();
}

/// Copies at most `limit` elements of `output`, as floats, in evenly spread
/// rows. An output that holds no real numbers gives a false tensor.
static llvm::Expected<Tensor> copyRows(const Tensor &output, int64_t limit) {
  if (!output.isFloat() && !output.isInteger())
    return Tensor();
  int64_t length = getRowLength(output);
  int64_t rows = length ? output.size() / length : 0;
  int64_t stride = std::max<int64_t>(llvm::divideCeil(output.size(), limit), 1);
  // A stride that divides a dimension would see only some of its indices.
  while (stride > 1 && std::gcd(stride, rows) > 1)
    ++stride;
  int64_t kept = llvm::divideCeil(rows, stride);
  llvm::Expected<Tensor> copy = Tensor::allocate(
      ElementKind::F32, stride == 1 ? output.getShape() : Shape{kept, length});
  if (!copy)
    return copy;
  for (int64_t row : llvm::seq(kept)) {
    float *to = copy->data<float>() + row * length;
    int64_t from = row * stride * length;
    if (output.isFloat())
      std::copy_n(output.data<float>() + from, length, to);
    else
      for (int64_t column : llvm::seq(length))
        to[column] = output.getInt(from + column);
  }
  return copy;
}

/// Leaves out the elements that are not finite in the reference.
static SquaredSums sumFiniteError(ArrayRef<float> expected,
                                  ArrayRef<float> actual) {
  SquaredSums sums = sumSquaredError(expected, actual);
  if (std::isfinite(sums.signal + sums.error))
    return sums;
  sums = {0, 0};
  for (auto [e, a] : llvm::zip_equal(expected, actual)) {
    if (!std::isfinite(e))
      continue;
    double error =
        std::isfinite(a) ? double(a) - e : std::numeric_limits<float>::max();
    sums.signal += double(e) * e;
    sums.error += error * error;
  }
  return sums;
}

static void countAnswers(const Tensor &expected, const Tensor &actual,
                         ArrayRef<int64_t> labels, OutputError &error) {
  int64_t length = getRowLength(expected);
  if (length < 2)
    return;
  auto getAnswer = [&](const Tensor &scores, int64_t row) {
    ArrayRef<float> values = scores.floats().slice(row * length, length);
    return llvm::max_element(values) - values.begin();
  };
  error.answers = expected.size() / length;
  for (int64_t row : llvm::seq(error.answers)) {
    int64_t wanted = getAnswer(expected, row), got = getAnswer(actual, row);
    error.agreeing += wanted == got;
    if (int64_t(labels.size()) != error.answers || labels[row] < 0)
      continue;
    ++error.labelled;
    error.correct += got == labels[row];
    error.referenceCorrect += wanted == labels[row];
  }
}

//===----------------------------------------------------------------------===//
// All outputs of all samples
//===----------------------------------------------------------------------===//

using Outputs = SmallVector<Tensor, 1>;

static llvm::Expected<Outputs>
runAndCopy(Runner &runner, const Samples &samples, size_t position,
           unsigned worker, int64_t limit, Observer observer = nullptr) {
  auto results = runner.run(samples, position, worker, observer);
  if (!results)
    return results.takeError();
  Outputs copies;
  for (const Tensor &result : *results)
    if (llvm::Error error =
            copyRows(result, limit).moveInto(copies.emplace_back()))
      return error;
  return copies;
}

static std::vector<std::vector<std::string>>
getOutputNames(const Runner &runner, const Samples &samples) {
  std::vector<std::vector<std::string>> names;
  for (unsigned signature : llvm::seq(samples.getSignatures().size()))
    names.push_back(runner.getOutputNames(signature));
  return names;
}

namespace {
/// Keeps each sample's errors apart until all are there, so that the sums do
/// not depend on the order in which workers finish.
class Tally {
public:
  Tally(const Samples &samples, ArrayRef<std::vector<std::string>> names)
      : samples(samples), names(names), errors(samples.size()) {}

  LogicalResult matchOutputs(const Runner &candidate);
  llvm::Error add(size_t position, ArrayRef<Tensor> expected,
                  ArrayRef<Tensor> actual);
  Comparison finish() const;

private:
  const Samples &samples;
  ArrayRef<std::vector<std::string>> names;
  /// By signature, the candidate's result for each of the reference's.
  std::vector<SmallVector<unsigned>> places;
  /// By signature, whether each of the candidate's results can change shape.
  std::vector<SmallVector<bool>> isDynamic;
  /// By position and output.
  std::vector<SmallVector<std::optional<OutputError>, 1>> errors;
};
} // namespace

LogicalResult Tally::matchOutputs(const Runner &candidate) {
  for (auto [signature, wanted] : llvm::enumerate(names)) {
    ArrayRef<std::string> given = candidate.getOutputNames(signature);
    std::optional<SmallVector<unsigned>> matches = matchNames(wanted, given);
    if (!matches)
      return emitError(samples.getLoc())
             << "the models can't be compared: one has " << wanted.size()
             << " outputs and the other " << given.size();
    places.push_back(*matches);
    isDynamic.emplace_back();
    for (Type type : candidate.getFunction(signature).getResultTypes())
      isDynamic.back().push_back(!cast<ShapedType>(type).hasStaticShape());
  }
  return success();
}

llvm::Error Tally::add(size_t position, ArrayRef<Tensor> expected,
                       ArrayRef<Tensor> actual) {
  unsigned signature = samples.getSignature(position);
  errors[position].resize(expected.size());
  for (auto [index, wanted] : llvm::enumerate(expected)) {
    const Tensor &got = actual[places[signature][index]];
    if (!wanted || !got)
      continue;
    // An output whose size depends on the data may differ in any run.
    if (wanted.size() != got.size()) {
      if (isDynamic[signature][places[signature][index]])
        continue;
      return makeError("output '{0}' has shape {1} in one model and {2} in the "
                       "other",
                       names[signature][index], formatShape(wanted.getShape()),
                       formatShape(got.getShape()));
    }
    auto [signal, noise] = sumFiniteError(wanted.floats(), got.floats());
    OutputError &error = errors[position][index].emplace(
        OutputError{.signal = signal, .noise = noise});
    countAnswers(wanted, got, samples.getLabels(position), error);
  }
  return llvm::Error::success();
}

static void accumulate(OutputError &total, const OutputError &error) {
  total.signal += error.signal;
  total.noise += error.noise;
  total.answers += error.answers;
  total.agreeing += error.agreeing;
  total.labelled += error.labelled;
  total.correct += error.correct;
  total.referenceCorrect += error.referenceCorrect;
}

Comparison Tally::finish() const {
  std::vector<SmallVector<std::optional<OutputError>>> totals;
  for (ArrayRef<std::string> outputs : names)
    totals.emplace_back(outputs.size());
  for (auto [position, outputs] : llvm::enumerate(errors)) {
    unsigned signature = samples.getSignature(position);
    for (auto [error, total, name] :
         llvm::zip_equal(outputs, totals[signature], names[signature]))
      if (error)
        accumulate(total ? *total : total.emplace(OutputError{name}), *error);
  }

  Comparison comparison;
  for (auto [position, outputs] : llvm::enumerate(errors)) {
    double &loss = comparison.sampleLosses.emplace_back();
    for (auto [error, total] :
         llvm::zip_equal(outputs, totals[samples.getSignature(position)]))
      if (error && total->signal > 0)
        loss += error->noise / total->signal;
  }
  for (const auto &outputs : totals)
    for (const std::optional<OutputError> &total : outputs)
      if (total)
        comparison.outputs.push_back(*total);
  return comparison;
}

FailureOr<Comparison> litefit::compareModels(ModuleOp reference,
                                             ModuleOp candidate,
                                             const Samples &samples) {
  FailureOr<Runner> first = Runner::create(reference, samples);
  if (failed(first))
    return failure();
  FailureOr<Runner> second = Runner::create(candidate, samples);
  if (failed(second))
    return failure();
  auto names = getOutputNames(*first, samples);
  Tally tally(samples, names);
  auto compare = [&](size_t position, unsigned worker) -> llvm::Error {
    Outputs expected, actual;
    for (auto [runner, outputs] :
         {std::pair(&*first, &expected), std::pair(&*second, &actual)})
      if (llvm::Error error =
              runAndCopy(*runner, samples, position, worker, maxTensorBytes)
                  .moveInto(*outputs))
        return error;
    return tally.add(position, expected, actual);
  };
  if (failed(tally.matchOutputs(*second)) ||
      failed(samples.forEach("Comparing", compare)))
    return failure();
  return tally.finish();
}

bool litefit::checkLabels(const Samples &samples,
                          const Comparison &comparison) {
  constexpr double leastPlausibleTop1 = 10;
  auto isLabelled = [&](size_t position) {
    return !samples.getLabels(position).empty();
  };
  std::optional<double> best;
  for (const OutputError &output : comparison.outputs)
    best = std::max(best, output.getReferenceTop1());
  if (best >= leastPlausibleTop1 ||
      llvm::none_of(llvm::seq(samples.size()), isLabelled))
    return true;
  if (best)
    emitWarning(samples.getLoc()) << llvm::formatv(
        "the reference model gets only {0:f1}% of the labels right; check how "
        "its classes are numbered (--label-offset) and the samples normalized",
        *best);
  else
    emitWarning(samples.getLoc(),
                "the labels are not used: no output has one row of scores for "
                "each label of a sample");
  return false;
}

FailureOr<Reference> Reference::compute(ModuleOp module,
                                        const Samples &samples) {
  FailureOr<Runner> runner = Runner::create(module, samples);
  if (failed(runner))
    return failure();
  Reference reference;
  reference.samples = samples;
  reference.names = getOutputNames(*runner, samples);
  reference.outputs.resize(samples.size());
  if (failed(samples.forEach("", [&](size_t position, unsigned worker) {
        return runAndCopy(*runner, samples, position, worker, maxKeptElements)
            .moveInto(reference.outputs[position]);
      })))
    return failure();
  return reference;
}

FailureOr<Comparison> Reference::compare(ModuleOp candidate) const {
  FailureOr<Runner> runner = Runner::create(candidate, samples);
  if (failed(runner))
    return failure();
  return compare(*runner);
}

FailureOr<Comparison> Reference::compare(Runner &candidate,
                                         Observer observer) const {
  Tally tally(samples, names);
  auto compare = [&](size_t position, unsigned worker) -> llvm::Error {
    llvm::Expected<Outputs> actual = runAndCopy(
        candidate, samples, position, worker, maxKeptElements, observer);
    if (!actual)
      return actual.takeError();
    return tally.add(position, outputs[position], *actual);
  };
  if (failed(tally.matchOutputs(candidate)) ||
      failed(samples.forEach("", compare)))
    return failure();
  return tally.finish();
}
