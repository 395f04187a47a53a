//===- Dataset.cpp - The user's samples, matched to a model's inputs ------===//

#include "Data/Dataset.h"

#include "Data/Labels.h"

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

struct Dataset::Samples {
  std::vector<std::string> inputNames;
  std::vector<Column> columns;
  /// Equally many for each row of the first column.
  std::vector<int64_t> labels;
};

Dataset::Dataset() = default;
Dataset::Dataset(Dataset &&) = default;
Dataset &Dataset::operator=(Dataset &&) = default;
Dataset::~Dataset() = default;

Expected<Dataset> Dataset::open(ArrayRef<SignatureSpec> signatures,
                                const DataOptions &options) {
  Messages messages;
  Expected<std::vector<std::vector<Column>>> columns =
      matchInputs(signatures, options, messages);
  if (!columns)
    return columns.takeError();

  Dataset dataset;
  std::string labelProblem;
  bool isLabelled = false;
  for (auto [index, signature] : enumerate(signatures)) {
    Samples &samples = dataset.signatures.emplace_back();
    samples.columns = std::move((*columns)[index]);
    for (const InputSpec &input : signature.inputs)
      samples.inputNames.emplace_back(getDisplayName(input));
    if (dataset.size(index) == 0)
      continue;
    // The labels need only suit one signature.
    if (Error error = readLabels(samples.columns.front(), options, messages)
                          .moveInto(samples.labels))
      labelProblem = toString(std::move(error));
    isLabelled |= !samples.labels.empty();
    for (int64_t &label : samples.labels)
      label = label < 0 ? label : uint64_t(label) + options.labelOffset;
  }
  if (!isLabelled && !labelProblem.empty())
    return makeError("{0}", labelProblem);
  dataset.messages = messages.take();
  return dataset;
}

size_t Dataset::size(unsigned signature) const {
  ArrayRef<Column> columns = signatures[signature].columns;
  return columns.empty() ? 0 : countSamples(columns.front());
}

static size_t getFirstRow(const Column &column, size_t sample) {
  return std::min(sample * column.getBatch(),
                  column.getRowCount() - column.getBatch());
}

static Expected<Tensor> readRow(const Column &column, size_t row,
                                StringRef inputName) {
  auto [run, index] = column.locate(row);
  Expected<Tensor> tensor = run.read(index);
  if (!tensor)
    return makeError("{0}, for input '{1}': {2}", run.getName(index), inputName,
                     toString(tensor.takeError()));
  return tensor;
}

static Expected<Tensor> readBatch(const Column &column, size_t sample,
                                  StringRef inputName) {
  size_t first = getFirstRow(column, sample);
  Expected<Tensor> batch = readRow(column, first, inputName);
  if (!batch || column.getBatch() == 1)
    return batch;

  auto bytes = std::make_shared<std::vector<char>>(batch->bytes.vec());
  for (size_t row = first + 1; row < first + column.getBatch(); ++row) {
    Expected<Tensor> next = readRow(column, row, inputName);
    if (!next)
      return next;
    if (next->shape != batch->shape)
      return makeError("{0} has shape {1}, but the row before it in the batch "
                       "of input '{2}' has {3}",
                       column.locate(row).first.file, formatShape(next->shape),
                       inputName, formatShape(batch->shape));
    append_range(*bytes, next->bytes);
  }
  batch->shape.front() = column.getBatch();
  return Tensor{batch->shape, batch->type, *bytes, bytes};
}

Expected<Sample> Dataset::read(unsigned signature, size_t index) const {
  const Samples &samples = signatures[signature];
  Sample sample;
  for (auto [column, name] : zip_equal(samples.columns, samples.inputNames))
    if (Error error = readBatch(column, index, name)
                          .moveInto(sample.inputs.emplace_back()))
      return error;
  return sample;
}

bool Dataset::isCompressed(unsigned signature, size_t index) const {
  return any_of(signatures[signature].columns, [&](const Column &column) {
    return column.locate(getFirstRow(column, index)).first.isCompressed;
  });
}

std::string Dataset::getName(unsigned signature, size_t index) const {
  const Column &column = signatures[signature].columns.front();
  auto [run, row] = column.locate(getFirstRow(column, index));
  return (column.getBatch() > 1 ? "the batch from " : "") + run.getName(row);
}

bool Dataset::hasLabels(unsigned signature) const {
  return !signatures[signature].labels.empty();
}

ArrayRef<int64_t> Dataset::getLabels(unsigned signature, size_t index) const {
  if (!hasLabels(signature))
    return {};
  const Column &column = signatures[signature].columns.front();
  ArrayRef<int64_t> labels = signatures[signature].labels;
  size_t perRow = labels.size() / column.getRowCount();
  return labels.slice(getFirstRow(column, index) * perRow,
                      column.getBatch() * perRow);
}
