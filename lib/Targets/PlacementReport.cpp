//===- PlacementReport.cpp - Tells what will run where --------------------===//

#include "Targets/PlacementReport.h"

#include "Dialect/Values.h"
#include "Support/Printable.h"
#include "llvm/ADT/StringExtras.h"

using namespace litefit;
namespace json = llvm::json;

PlacementReport::PlacementReport(ModuleOp module, const Platform &platform,
                                 const SubgraphRuns &counted)
    : platform(platform), uncountedLoops(counted.uncountedLoops) {
  for (auto function : module.getOps<func::FuncOp>()) {
    Partitioning &subgraph =
        subgraphs.emplace_back(predictPartitions(function, platform));
    double count = runs.emplace_back(counted.counts.lookup(function));
    subgraph.microseconds *= count;
    subgraph.cpuMicroseconds *= count;
    for (Partition &partition : subgraph.partitions)
      partition.microseconds *= count;
  }
}

ArrayRef<Target> PlacementReport::getTargets() const {
  return platform.getAccelerators().empty() ? platform.getDevices()
                                            : platform.getAccelerators();
}

StringRef PlacementReport::getDeviceName(const PlacedOp &placed) const {
  bool onTarget =
      placed.runnable && llvm::is_contained(getTargets(), *placed.device);
  return onTarget ? placed.device->getName() : "cpu";
}

size_t PlacementReport::countPartitions() const {
  // A processor runs each subgraph whole.
  size_t count = 0;
  for (const Partitioning &subgraph : subgraphs)
    count += platform.getAccelerators().empty() ? !subgraph.ops.empty()
                                                : subgraph.partitions.size();
  return count;
}

double PlacementReport::sum(double Partitioning::*time) const {
  double total = 0;
  for (const Partitioning &subgraph : subgraphs)
    total += subgraph.*time;
  return total;
}

json::Object PlacementReport::toJSON() const {
  json::Array ops, devices;
  for (auto [number, subgraph] : llvm::enumerate(subgraphs))
    for (auto [index, placed] : llvm::enumerate(subgraph.ops))
      ops.push_back(json::Object{
          {"subgraph", number},
          {"index", index},
          {"runs", runs[number]},
          {"name", toUtf8(tfl::getOperatorName(placed.op))},
          {"output", toUtf8(tfl::getTensorName(placed.op->getLoc()))},
          {"device", getDeviceName(placed).str()},
          {"partition", placed.partition},
          {"reason", toUtf8(placed.reason)},
          {"fault", toUtf8(placed.fault)},
          {"runnable", placed.runnable},
          {"microseconds", placed.microseconds}});
  for (const Target &device : platform.getDevices())
    devices.push_back(
        json::Object{{"name", device.getName().str()},
                     {"estimated", device.hasEstimatedCosts()},
                     {"unproven", device.isUnproven()},
                     {"cost_source", toUtf8(device.getCostSource())}});
  return json::Object{{"partitions", countPartitions()},
                      {"microseconds", getMicroseconds()},
                      {"cpu_microseconds", sum(&Partitioning::cpuMicroseconds)},
                      {"estimated", platform.hasEstimatedCosts()},
                      {"uncounted_loops", uncountedLoops},
                      {"devices", std::move(devices)},
                      {"ops", std::move(ops)}};
}

std::string litefit::formatPredictedTime(double microseconds, bool estimated) {
  return llvm::formatv("{0:F3} ms{1}", microseconds / 1000,
                       estimated ? " (estimate)" : "");
}

static std::string countOf(size_t count, StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

void PlacementReport::printDevices(raw_ostream &out) const {
  for (const Target &device : platform.getDevices()) {
    size_t ops = 0, partitions = 0;
    double time = 0;
    for (auto [subgraph, count] : llvm::zip_equal(subgraphs, runs)) {
      for (const PlacedOp &placed : subgraph.ops) {
        ops += placed.device == &device;
        if (placed.device == &device && !placed.partition)
          time += count * placed.microseconds;
      }
      for (const Partition &partition : subgraph.partitions) {
        partitions += partition.device == &device;
        time += partition.device == &device ? partition.microseconds : 0;
      }
    }
    bool isHost = !llvm::is_contained(getTargets(), device);
    out << "  " << (isHost ? "cpu" : device.getName()) << ": "
        << countOf(ops, "op");
    if (!device.isProcessor())
      out << " in " << countOf(partitions, "partition");
    out << ", " << formatPredictedTime(time, device.hasEstimatedCosts())
        << (device.isUnproven()
                ? "; unproven: its own compiler may take fewer ops"
                : "")
        << '\n';
  }
}

void PlacementReport::printOps(raw_ostream &out, StringRef heading,
                               std::string PlacedOp::*text, size_t most) const {
  SmallVector<std::string> lines, atLoad;
  for (auto [number, subgraph] : llvm::enumerate(subgraphs)) {
    std::string prefix = subgraphs.size() > 1
                             ? llvm::formatv("subgraph {0}, ", number).str()
                             : "";
    for (auto [index, placed] : llvm::enumerate(subgraph.ops))
      if (!(placed.*text).empty())
        (placed.device->runsAtLoad(placed.op) ? atLoad : lines)
            .push_back(llvm::formatv("{0}op {1}, {2}: {3}", prefix, index,
                                     tfl::describe(placed.op), placed.*text));
  }
  // These cost nothing, so they must not crowd the others out.
  llvm::append_range(lines, atLoad);
  if (!lines.empty())
    out << heading << ":\n";
  for (StringRef line : ArrayRef(lines).take_front(most))
    out << "  " << toPrintable(line) << '\n';
  if (lines.size() > most)
    out << "  and " << lines.size() - most
        << " more, which `litefit inspect --target` lists\n";
}

void PlacementReport::print(raw_ostream &out, size_t mostReasons) const {
  out << "Predicted time: "
      << formatPredictedTime(getMicroseconds(), platform.hasEstimatedCosts());
  if (!platform.getAccelerators().empty())
    out << ", against "
        << formatPredictedTime(sum(&Partitioning::cpuMicroseconds),
                               platform.getCpu().hasEstimatedCosts())
        << " for this file on the CPU alone";
  if (uncountedLoops > 0)
    out << ", with one trip of " << countOf(uncountedLoops, "loop")
        << " that can't be counted";
  out << '\n';
  printDevices(out);
  printOps(out, "Off the device", &PlacedOp::reason, mostReasons);
  printOps(out, "Will fail or be wrong", &PlacedOp::fault, mostReasons);
}
