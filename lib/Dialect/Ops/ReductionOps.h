//===- ReductionOps.h - Ops that reduce or normalize along axes -----------===//

#ifndef LITEFIT_DIALECT_OPS_REDUCTIONOPS_H
#define LITEFIT_DIALECT_OPS_REDUCTIONOPS_H

#include "Dialect/TFLDialect.h"

#define GET_OP_CLASSES
#include "Dialect/Ops/ReductionOps.h.inc"

#endif // LITEFIT_DIALECT_OPS_REDUCTIONOPS_H
