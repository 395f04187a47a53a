//===- BinaryOps.h - Elementwise ops of several operands ------------------===//

#ifndef LITEFIT_DIALECT_OPS_BINARYOPS_H
#define LITEFIT_DIALECT_OPS_BINARYOPS_H

#include "Dialect/TFLDialect.h"

#define GET_OP_CLASSES
#include "Dialect/Ops/BinaryOps.h.inc"

#endif // LITEFIT_DIALECT_OPS_BINARYOPS_H
