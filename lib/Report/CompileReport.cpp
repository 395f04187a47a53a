//===- CompileReport.cpp - What a compile did -----------------------------===//

#include "Report/CompileReport.h"

#include "Dialect/Precision.h"
#include "Dialect/Values.h"
#include "Evaluate/Evaluator.h"
#include "Report/Text.h"
#include "Support/ShortName.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace litefit;
using namespace litefit::tfl;
namespace json = llvm::json;

/// The JSON has them all.
static constexpr size_t mostLinesOfAKind = 8;

void CompileReport::describe(ModuleOp module) {
  ops = OpCounts::count(module);
  signatures = describeSignatures(module);
  module.walk([&](Operation *op) {
    if (StringRef reason = getFallbackReason(op); !reason.empty())
      fallbacks.push_back({getOperatorName(op).str(),
                           getTensorName(op->getLoc()).str(),
                           getComputeType(op).str(), reason.str()});
  });
}

json::Array litefit::describeOutputs(ArrayRef<OutputError> errors) {
  json::Array outputs;
  for (const OutputError &error : errors) {
    json::Object output{
        {"name", toUtf8(error.name)},
        {"sqnr_db", error.getSqnr()},
        {"poor", Comparison{{error}}.getWorstSqnr() < usableSqnr}};
    if (!error.parts.empty())
      output["parts"] = json::Array(llvm::map_range(
          error.parts, [](const PartError &part) -> json::Value {
            return json::Object{{"name", part.name},
                                {"sqnr_db", part.getSqnr()}};
          }));
    if (error.answers)
      output["agreement"] = error.getAgreement();
    if (error.labelled) {
      output["top1"] = error.getTop1();
      output["reference_top1"] = error.getReferenceTop1();
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

json::Object CompileReport::toJSON() const {
  json::Object report = sections;
  report["version"] = reportVersion;
  report["model"] = describeFile(modelPath, modelBytes);
  report["output"] = describeFile(outputPath, outputBytes);
  report["scheme"] = scheme;
  report["effort"] = effort;
  report["calibration_samples"] = calibrationSamples;
  report["measured_samples"] = measuredSamples;
  report["precisions"] = ops.toJSON();
  report["signatures"] = json::Array(signatures);
  report["fallbacks"] = json::Array(
      llvm::map_range(fallbacks, [](const Fallback &fallback) -> json::Value {
        return json::Object{{"op", toUtf8(fallback.op)},
                            {"tensor", toUtf8(fallback.tensor)},
                            {"precision", fallback.precision},
                            {"reason", toUtf8(fallback.reason)}};
      }));
  if (widening)
    report["widening"] =
        json::Object{{"ops", widening->ops},
                     {"sqnr_before_db", widening->worstBefore.getSqnr()}};
  if (time)
    report["predicted_time"] =
        json::Object{{"microseconds", time->output},
                     {"source_microseconds", time->source},
                     {"estimated", time->isEstimate}};
  report["outputs"] = describeOutputs(outputs);
  report["warnings"] = json::Array(llvm::map_range(warnings, toUtf8));
  report["notes"] = json::Array(llvm::map_range(notes, toUtf8));
  return report;
}

static void printLines(ArrayRef<std::string> lines, raw_ostream &os) {
  for (StringRef line : lines.take_front(mostLinesOfAKind))
    os << "        " << toPrintable(line) << '\n';
  if (lines.size() > mostLinesOfAKind)
    os << "        and " << lines.size() - mostLinesOfAKind
       << " more; --report lists all\n";
}

/// One line for all the ops that fell back for one reason; with `byOp`, for
/// each kind of op among them.
static SmallVector<std::string>
summarize(ArrayRef<CompileReport::Fallback> fallbacks, bool byOp = true) {
  using Kind = std::tuple<StringRef, StringRef, StringRef>;
  llvm::MapVector<Kind, SmallVector<const CompileReport::Fallback *>> kinds;
  for (const CompileReport::Fallback &fallback : fallbacks)
    kinds[{byOp ? StringRef(fallback.op) : "", fallback.precision,
           fallback.reason}]
        .push_back(&fallback);
  if (byOp && kinds.size() > mostLinesOfAKind)
    return summarize(fallbacks, /*byOp=*/false);
  return llvm::map_to_vector(kinds, [&](const auto &kind) -> std::string {
    auto [op, tensor, precision, reason] = *kind.second.front();
    if (!tensor.empty())
      op += llvm::formatv(" '{0}'", shortenName(tensor));
    if (size_t others = kind.second.size() - 1)
      op += byOp ? llvm::formatv(" and {0} more", others)
                 : " and " + formatCount(others, "other op");
    return llvm::formatv("{0} in {1}: {2}", op, precision, reason);
  });
}

static SmallVector<std::string> summarize(ArrayRef<OutputError> outputs) {
  SmallVector<std::string> lines;
  for (const OutputError &output : outputs) {
    lines.push_back(llvm::formatv("{0,5:f1} dB  {1}", output.getSqnr(),
                                  shortenName(output.name)));
    for (const PartError &part : output.parts)
      lines.push_back(
          llvm::formatv("{0,5:f1} dB    {1}", part.getSqnr(), part.name));
  }
  return lines;
}

void CompileReport::printSummary(raw_ostream &os) const {
  os << llvm::formatv("Wrote   {0} ({1})\n", toPrintable(outputPath), scheme);
  os << llvm::formatv("Size    {0} -> {1} ({2:p0})\n", formatBytes(modelBytes),
                      formatBytes(outputBytes),
                      double(outputBytes) / std::max<uint64_t>(modelBytes, 1));
  if (time)
    os << llvm::formatv(
        "Time    {0:F3} ms -> {1:F3} ms, {2} for {3}\n", time->source / 1000,
        time->output / 1000, time->isEstimate ? "estimated" : "predicted",
        time->isStock ? "LiteRT on one thread of this kind of processor"
                      : "the targets");
  os << "Ops     " << ops.summarize() << '\n';
  printLines(summarize(fallbacks), os);
  if (widening)
    os << llvm::formatv("Widened {0}: without that, {1} had {2:f1} dB\n",
                        formatCount(widening->ops, "op"),
                        toPrintable(widening->worstBefore.name),
                        widening->worstBefore.getSqnr());
  if (!outputs.empty())
    os << "SQNR    against " << (sourceIsFloat ? "float" : "the input model")
       << ", estimated on " << formatCount(measuredSamples, "sample")
       << (samplesSetAside == measuredSamples ? " set aside\n"
           : samplesSetAside == 0 ? " of too few to set any aside\n"
                                  : ", " + std::to_string(samplesSetAside) +
                                        " of them set aside\n");
  else if (scheme != "keep" && !sections.get("language"))
    os << "SQNR    not measured"
       << (measuredSamples ? ": the interpreter computes no output\n"
                           : "; give --data to have it estimated\n");
  printLines(summarize(outputs), os);
  os << sectionsText;
}
