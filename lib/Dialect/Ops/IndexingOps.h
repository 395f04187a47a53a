//===- IndexingOps.h - Ops that read, write or make indices ---------------===//

#ifndef LITEFIT_DIALECT_OPS_INDEXINGOPS_H
#define LITEFIT_DIALECT_OPS_INDEXINGOPS_H

#include "Dialect/TFLDialect.h"

#define GET_OP_CLASSES
#include "Dialect/Ops/IndexingOps.h.inc"

#endif // LITEFIT_DIALECT_OPS_INDEXINGOPS_H
