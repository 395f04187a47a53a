//===- ShapeOps.h - Ops that reshape, join, cut and pad -------------------===//

#ifndef LITEFIT_DIALECT_OPS_SHAPEOPS_H
#define LITEFIT_DIALECT_OPS_SHAPEOPS_H

#include "Dialect/TFLDialect.h"

#define GET_OP_CLASSES
#include "Dialect/Ops/ShapeOps.h.inc"

#endif // LITEFIT_DIALECT_OPS_SHAPEOPS_H
