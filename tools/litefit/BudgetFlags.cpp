//===- BudgetFlags.cpp - The flags that state a budget --------------------===//

#include "Flags.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace litefit;

static FlagParser storeBytes(std::optional<uint64_t> &bytes) {
  return [&](StringRef value) -> std::string {
    StringRef digits = value.take_until(llvm::isAlpha);
    double unit = StringSwitch<double>(value.drop_front(digits.size()).lower())
                      .Cases({"", "b"}, 1)
                      .Cases({"k", "kb"}, 1e3)
                      .Cases({"m", "mb"}, 1e6)
                      .Cases({"g", "gb"}, 1e9)
                      .Case("kib", 0x1p10)
                      .Case("mib", 0x1p20)
                      .Case("gib", 0x1p30)
                      .Default(0);
    std::optional<double> count;
    if (!storeIn(count)(digits).empty() || *count * unit < 1 ||
        *count * unit > 0x1p60)
      return ("'" + value + "' is not a size such as 470000, 1.5MB or 256KiB")
          .str();
    bytes = *count * unit;
    return "";
  };
}

static FlagParser storePoints(std::optional<double> &points) {
  return [&](StringRef value) -> std::string {
    if (storeIn(points)(value).empty() && *points >= 0 && *points <= 100)
      return "";
    return ("'" + value + "' is not a number from 0 to 100").str();
  };
}

void litefit::addBudgetFlags(Command &command, Budget &budget) {
  command.add("Budgets",
              {{"--min-sqnr", "DB", "The lowest SQNR of any output",
                storeIn(budget.minSqnr)},
               {"--max-drop", "POINTS",
                "Of top-1 with labels, or else of agreement with float",
                storePoints(budget.maxDrop)},
               {"--max-size", "BYTES", "Of the .tflite, as in 470000 or 1.5MB",
                storeBytes(budget.maxBytes)},
               {"--max-ram", "BYTES", "Of the activations at their peak",
                storeBytes(budget.maxRam)}});
}
