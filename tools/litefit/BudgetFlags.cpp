//===- BudgetFlags.cpp - The flags that state a budget --------------------===//

#include "Flags.h"

using namespace litefit;

void litefit::addBudgetFlags(Command &command, Budget &budget) {
  command.add(
      "Budgets",
      {{"--min-sqnr", "DB", "The lowest SQNR of any output",
        storeIn(budget.minSqnr)},
       {"--max-drop", "POINTS",
        "Of top-1 with labels, or else of agreement with float",
        storeIn(budget.maxDrop, 0, 100)},
       {"--max-size", "BYTES", "Of the .tflite, as in 470000 or 1.5MB",
        storeBytes(budget.maxBytes)},
       {"--max-ram", "BYTES",
        "Of a microcontroller's arena, or else of the\nactivations at "
        "their peak",
        storeBytes(budget.maxRam)},
       {"--max-latency", "TIME", "Predicted for one run, as in 2.5ms or 800us",
        storeMicroseconds(budget.maxMicroseconds)}});
}
