//===- CoreOps.h - Constants, conversions and ops outside the format ------===//

#ifndef LITEFIT_DIALECT_OPS_COREOPS_H
#define LITEFIT_DIALECT_OPS_COREOPS_H

#include "Dialect/TFLDialect.h"

#define GET_OP_CLASSES
#include "Dialect/Ops/CoreOps.h.inc"

#endif // LITEFIT_DIALECT_OPS_COREOPS_H
