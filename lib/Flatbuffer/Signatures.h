//===- Signatures.h - Signatures as attributes of functions ---------------===//

#ifndef LITEFIT_FLATBUFFER_SIGNATURES_H
#define LITEFIT_FLATBUFFER_SIGNATURES_H

#include "Flatbuffer/Wire.h"
#include "llvm/Support/Error.h"

namespace litefit::wire {

class SourceFile;

/// `functions` are the file's subgraphs. Those with a signature become public.
llvm::Error readSignatures(SourceFile &file, ModuleOp module,
                           ArrayRef<func::FuncOp> functions);

/// `tensors` has the index of each value within its subgraph.
Offset<flatbuffers::Vector<Offset<schema::SignatureDef>>>
writeSignatures(FlatBufferBuilder &builder, ModuleOp module,
                ArrayRef<func::FuncOp> functions,
                const DenseMap<Value, int32_t> &tensors);

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_SIGNATURES_H
