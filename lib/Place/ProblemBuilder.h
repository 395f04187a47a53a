//===- ProblemBuilder.h - From calls and alternatives to a Problem --------===//

#ifndef LITEFIT_PLACE_PROBLEMBUILDER_H
#define LITEFIT_PLACE_PROBLEMBUILDER_H

#include "Place/Annotations.h"
#include "Place/Search/Problem.h"

namespace litefit::place {

/// The functions that a call may be pointed at. Each has a device of the
/// platform and a cost.
using Candidates = llvm::MapVector<func::CallOp, SmallVector<func::FuncOp>>;

/// Node `i` of the result is call `i` of `candidates`, which are in the order
/// of `subgraph`, and its alternatives are the call's functions.
Problem buildProblem(func::FuncOp subgraph, const Candidates &candidates,
                     const Platform &platform);

} // namespace litefit::place

#endif // LITEFIT_PLACE_PROBLEMBUILDER_H
