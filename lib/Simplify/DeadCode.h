//===- DeadCode.h - Erases what no output and no effect needs -------------===//

#ifndef LITEFIT_SIMPLIFY_DEADCODE_H
#define LITEFIT_SIMPLIFY_DEADCODE_H

#include "Simplify/CallGraph.h"

namespace litefit {

/// Erases the ops of `function` that have no effects and no users.
void eraseDeadOps(func::FuncOp function, CallGraph &graph);

/// Does so in all functions, and also removes the operands and results of IF
/// and WHILE that nothing needs.
void eraseDeadCode(ModuleOp module, CallGraph &graph);

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_DEADCODE_H
