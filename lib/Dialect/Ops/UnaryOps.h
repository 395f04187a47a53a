//===- UnaryOps.h - Elementwise ops of one operand ------------------------===//

#ifndef LITEFIT_DIALECT_OPS_UNARYOPS_H
#define LITEFIT_DIALECT_OPS_UNARYOPS_H

#include "Dialect/TFLDialect.h"

#define GET_OP_CLASSES
#include "Dialect/Ops/UnaryOps.h.inc"

#endif // LITEFIT_DIALECT_OPS_UNARYOPS_H
