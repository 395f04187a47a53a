//===- ImportSubgraph.h - From a subgraph to a function -------------------===//

#ifndef LITEFIT_FLATBUFFER_IMPORTSUBGRAPH_H
#define LITEFIT_FLATBUFFER_IMPORTSUBGRAPH_H

#include "Flatbuffer/Metadata.h"
#include "Flatbuffer/SourceFile.h"

namespace litefit::wire {

/// What the subgraphs of one model share while they are read.
struct ModelImport {
  SourceFile &file;
  /// The symbol of each subgraph.
  SmallVector<FlatSymbolRefAttr> symbols;
  /// Whether the file tells scalars from tensors of unknown rank.
  bool statesRanks;
  TensorNumbers tensors;
};

/// Fills in `function`, which has no body and no type yet.
llvm::Error importSubgraph(ModelImport &model, const schema::SubGraph &subgraph,
                           func::FuncOp function);

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_IMPORTSUBGRAPH_H
