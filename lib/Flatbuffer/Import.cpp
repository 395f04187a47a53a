//===- Import.cpp - From a .tflite to the tfl dialect ---------------------===//

#include "Flatbuffer/Import.h"

#include "Dialect/Values.h"
#include "Flatbuffer/Attributes.h"
#include "Flatbuffer/ImportSubgraph.h"
#include "Flatbuffer/Signatures.h"
#include "Flatbuffer/Validate.h"
#include "Support/Error.h"
#include "Support/Files.h"
#include "Support/Limits.h"
#include "mlir/IR/Builders.h"

using namespace litefit;
using namespace litefit::wire;
using llvm::Error;

using Subgraphs = ArrayRef<const schema::SubGraph *>;

static Error checkCounts(Subgraphs subgraphs) {
  if (subgraphs.empty())
    return makeError("it has no subgraph, so there is nothing to run");
  int64_t ops = 0, tensors = 0;
  for (const schema::SubGraph *subgraph : subgraphs) {
    ops += view(subgraph->operators()).size();
    tensors += view(subgraph->tensors()).size();
  }
  if (Error error =
          checkCount(subgraphs.size(), limits::maxSubgraphs, "subgraphs"))
    return error;
  if (Error error = checkCount(ops, limits::maxOps, "ops"))
    return error;
  return checkCount(tensors, limits::maxTensors, "tensors");
}

/// Older converters never set `has_rank`.
static bool statesRanks(Subgraphs subgraphs) {
  return llvm::any_of(subgraphs, [](const schema::SubGraph *subgraph) {
    return llvm::any_of(view(subgraph->tensors()),
                        std::mem_fn(&schema::Tensor::has_rank));
  });
}

/// A function without a body for each subgraph. The first is public.
static SmallVector<func::FuncOp> declareFunctions(ModuleOp module,
                                                  Subgraphs subgraphs) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  SmallVector<func::FuncOp> functions;
  llvm::StringSet<> taken;
  for (auto [index, subgraph] : llvm::enumerate(subgraphs)) {
    StringRef name = view(subgraph->name());
    std::string symbol = name.str();
    if (symbol.empty())
      symbol = index == 0 ? "main" : "subgraph" + std::to_string(index);
    while (!taken.insert(symbol).second)
      symbol += "_" + std::to_string(index);
    auto function =
        func::FuncOp::create(builder, builder.getUnknownLoc(), symbol,
                             builder.getFunctionType({}, {}));
    if (index > 0)
      function.setPrivate();
    if (symbol != name)
      function->setAttr(names::subgraphName, builder.getStringAttr(name));
    if (int32_t debugIndex = subgraph->debug_metadata_index(); debugIndex >= 0)
      function->setAttr(names::debugIndex,
                        builder.getI32IntegerAttr(debugIndex));
    functions.push_back(function);
  }
  return functions;
}

template <typename Table>
static void readTables(ModuleOp module, StringRef attribute, StringRef type,
                       const flatbuffers::Vector<Offset<Table>> *tables) {
  MLIRContext *context = module.getContext();
  SmallVector<Attribute> list;
  for (const Table *table : view(tables))
    list.push_back(readTable(context, type, table).getDictionary(context));
  if (!list.empty())
    module->setAttr(attribute, ArrayAttr::get(context, list));
}

static void readModelFields(ModuleOp module, const schema::Model &model) {
  if (model.description())
    module->setAttr(
        names::description,
        StringAttr::get(module.getContext(), view(model.description())));
  readTables(module, names::externalBuffers, "ExternalBuffer",
             model.external_buffers());
  readTables(module, names::externalGroups, "ExternalBufferGroup",
             model.external_buffer_groups());
}

static Error readModel(SourceFile &file, ModuleOp module) {
  auto subgraphs = view(file.getModel().subgraphs());
  if (Error error = checkCounts(subgraphs))
    return error;
  if (Error error = checkMetadata(file))
    return error;

  SmallVector<func::FuncOp> functions = declareFunctions(module, subgraphs);
  ModelImport model{file, {}, statesRanks(subgraphs), TensorNumbers()};
  for (func::FuncOp function : functions)
    model.symbols.push_back(FlatSymbolRefAttr::get(function));
  for (auto [subgraph, function] : llvm::zip_equal(subgraphs, functions))
    if (Error error = importSubgraph(model, *subgraph, function))
      return makeError("subgraph '{0}': {1}", function.getName(),
                       toString(std::move(error)));

  readModelFields(module, file.getModel());
  if (Error error = readSignatures(file, module, functions))
    return error;
  if (Error error = checkModule(module))
    return error;
  return readMetadata(file, module, model.tensors);
}

OwningOpRef<ModuleOp>
litefit::importModel(std::unique_ptr<llvm::MemoryBuffer> content,
                     MLIRContext *context) {
  context->loadDialect<tfl::TFLDialect>();
  std::string path = content->getBufferIdentifier().str();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  llvm::Expected<SourceFile> file =
      SourceFile::open(std::move(content), context);
  if (Error error = file ? readModel(*file, *module) : file.takeError()) {
    emitError(module->getLoc()) << path << ": " << toString(std::move(error));
    return nullptr;
  }
  return module;
}

OwningOpRef<ModuleOp> litefit::importModel(StringRef path,
                                           MLIRContext *context) {
  auto content = mapFile(path);
  if (content)
    return importModel(std::move(*content), context);
  emitError(UnknownLoc::get(context), toString(content.takeError()));
  return nullptr;
}
