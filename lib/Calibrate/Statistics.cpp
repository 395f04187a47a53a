//===- Statistics.cpp - What the observers saw ----------------------------===//

#include "Calibrate/Statistics.h"

#include "Support/Error.h"
#include "Support/Json.h"

#include <cmath>

using namespace litefit;
namespace json = llvm::json;

static constexpr StringLiteral formatName = "litefit-statistics";
static constexpr int64_t formatVersion = 1;
/// Counts from a file stay below this, so that their sums can't overflow.
static constexpr int64_t maxCount = int64_t(1) << 48;

void ValueStatistics::merge(const ValueStatistics &other) {
  if (other.samples == 0)
    return;
  if (samples == 0) {
    *this = other;
    return;
  }
  samples += other.samples;
  range = range.join(other.range);
  sumOfMinima += other.sumOfMinima;
  sumOfMaxima += other.sumOfMaxima;
  if (channelMin.size() != other.channelMin.size()) {
    channelMin = channelMax = channelRunnerUp = {};
    channelSum = {};
  }
  // A loop for each array, since one over them all is not vectorized.
  auto channels = llvm::seq(channelMin.size());
  for (size_t channel : channels)
    channelRunnerUp[channel] = std::max(
        std::max(channelRunnerUp[channel], other.channelRunnerUp[channel]),
        std::min(getChannelPeak(channel), other.getChannelPeak(channel)));
  for (size_t channel : channels)
    channelMin[channel] =
        std::min(channelMin[channel], other.channelMin[channel]);
  for (size_t channel : channels)
    channelMax[channel] =
        std::max(channelMax[channel], other.channelMax[channel]);
  for (size_t channel : channels)
    channelSum[channel] += other.channelSum[channel];
  rows += other.rows;
  if (other.lowestPeak)
    lowestPeak = std::min(lowestPeak.value_or(INFINITY), *other.lowestPeak);
  histogram.merge(other.histogram);
}

void Statistics::merge(const Statistics &other) {
  model = other.model;
  samples += other.samples;
  for (const auto &[id, value] : other.values)
    values[id].merge(value);
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

/// Without the empty bins at both ends.
static json::Object toJson(const Histogram &histogram) {
  ArrayRef<int64_t> counts = histogram.counts;
  counts = counts.drop_while([](int64_t count) { return count == 0; });
  int64_t first = Histogram::binsPerSide - int64_t(counts.size());
  while (!counts.empty() && counts.back() == 0)
    counts = counts.drop_back();
  return json::Object{{"exponent", histogram.exponent},
                      {"first_bin", first},
                      {"counts", json::Array(counts)},
                      {"zeros", histogram.zeros}};
}

static json::Value toJson(const ValueStatistics &value) {
  json::Object object{{"samples", value.samples},
                      {"min", value.range.min},
                      {"max", value.range.max},
                      {"sum_of_minima", value.sumOfMinima},
                      {"sum_of_maxima", value.sumOfMaxima},
                      {"rows", value.rows},
                      {"channel_min", value.channelMin},
                      {"channel_max", value.channelMax},
                      {"channel_sum", value.channelSum},
                      {"channel_runner_up", value.channelRunnerUp}};
  if (value.lowestPeak)
    object["lowest_peak"] = *value.lowestPeak;
  if (!value.histogram.counts.empty())
    object["histogram"] = toJson(value.histogram);
  return object;
}

void Statistics::print(llvm::raw_ostream &os) const {
  json::OStream out(os, /*IndentSize=*/1);
  out.object([&] {
    out.attribute("format", formatName);
    out.attribute("version", formatVersion);
    out.attribute("graph_revision", graphRevision);
    out.attribute("model_graph", model.graph);
    out.attribute("model_constants", model.constants);
    out.attribute("samples", samples);
    out.attributeObject("values", [&] {
      for (const auto &[id, value] : values) {
        // A line for each value, not for each number.
        out.attributeBegin(id);
        toJson(value).print(out.rawValueBegin());
        out.rawValueEnd();
        out.attributeEnd();
      }
    });
  });
  os << '\n';
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static bool require(bool holds, json::Path path, StringLiteral problem) {
  if (!holds)
    path.report(problem);
  return holds;
}

static bool isCount(int64_t count) { return count >= 0 && count <= maxCount; }

static bool isRange(double min, double max) {
  constexpr double limit = std::numeric_limits<float>::max();
  return -limit <= min && min <= max && max <= limit;
}

namespace litefit {
static bool fromJSON(const json::Value &json, Histogram &histogram,
                     json::Path path) {
  constexpr int64_t side = Histogram::binsPerSide;
  json::ObjectMapper object(json, path);
  int64_t exponent, first;
  std::vector<int64_t> counts;
  if (!object || !object.map("exponent", exponent) ||
      !object.map("first_bin", first) || !object.map("counts", counts) ||
      !object.map("zeros", histogram.zeros) ||
      !require(exponent >= Histogram::minExponent &&
                   exponent <= Histogram::maxExponent && first >= -side &&
                   first <= side - int64_t(counts.size()),
               path, "bins out of range") ||
      !require(isCount(histogram.zeros) && llvm::all_of(counts, isCount), path,
               "count out of range"))
    return false;
  histogram.exponent = exponent;
  histogram.counts.resize(2 * side);
  llvm::copy(counts, histogram.counts.begin() + side + first);
  return true;
}

static bool fromJSON(const json::Value &json, ValueStatistics &value,
                     json::Path path) {
  json::ObjectMapper object(json, path);
  double min, max;
  std::optional<double> lowestPeak;
  std::vector<double> channelMin, channelMax, runnerUp;
  if (!object || !object.map("samples", value.samples) ||
      !object.map("min", min) || !object.map("max", max) ||
      !object.map("sum_of_minima", value.sumOfMinima) ||
      !object.map("sum_of_maxima", value.sumOfMaxima) ||
      !object.map("rows", value.rows) ||
      !object.map("channel_min", channelMin) ||
      !object.map("channel_max", channelMax) ||
      !object.map("channel_sum", value.channelSum) ||
      !object.map("channel_runner_up", runnerUp) ||
      !object.map("lowest_peak", lowestPeak) ||
      !object.mapOptional("histogram", value.histogram))
    return false;
  auto isFinite = [](double sum) { return std::isfinite(sum); };
  if (!require(isCount(value.samples) && isCount(value.rows), path,
               "count out of range") ||
      !require(isRange(min, max) && isRange(lowestPeak.value_or(max), max),
               path, "min and max are not a finite range") ||
      !require(isFinite(value.sumOfMinima) && isFinite(value.sumOfMaxima) &&
                   value.sumOfMinima <= value.sumOfMaxima,
               path, "sums out of range") ||
      !require(llvm::equal(channelMin, channelMax, isRange) &&
                   value.channelSum.size() == channelMin.size() &&
                   runnerUp.size() == channelMin.size() &&
                   llvm::all_of(runnerUp,
                                [](double peak) { return isRange(0, peak); }) &&
                   llvm::all_of(value.channelSum, isFinite),
               path, "channels are not finite ranges"))
    return false;
  value.range = {float(min), float(max)};
  value.lowestPeak = lowestPeak;
  value.channelMin.assign(channelMin.begin(), channelMin.end());
  value.channelRunnerUp.assign(runnerUp.begin(), runnerUp.end());
  value.channelMax.assign(channelMax.begin(), channelMax.end());
  return true;
}
} // namespace litefit

llvm::Expected<Statistics> Statistics::parse(StringRef text) {
  llvm::Expected<json::Value> json = parseJson(text);
  if (!json)
    return json.takeError();
  const json::Object *top = json->getAsObject();
  if (!top || top->getString("format") != formatName)
    return makeError("it holds no statistics");
  std::optional<int64_t> version = top->getInteger("version");
  if (!version)
    return makeError("its version is missing, or not a number");
  if (version != formatVersion)
    return makeError("it has version {0}, and this litefit reads version {1}",
                     *version, formatVersion);

  Statistics statistics = {.graphRevision = 1};
  json::Path::Root root("statistics");
  json::ObjectMapper object(*json, root);
  if (!object.mapOptional("graph_revision", statistics.graphRevision) ||
      !object.map("model_graph", statistics.model.graph) ||
      !object.map("model_constants", statistics.model.constants) ||
      !object.map("samples", statistics.samples) ||
      !object.map("values", statistics.values) ||
      !require(isCount(statistics.samples), root, "count out of range"))
    return root.getError();
  return statistics;
}
