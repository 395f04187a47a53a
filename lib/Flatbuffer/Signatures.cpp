//===- Signatures.cpp - Signatures as attributes of functions -------------===//
//
// Values.h has the attributes for a function's first signature, and for the
// first name of each argument and result in it. The ones here hold the rest.
//
//===----------------------------------------------------------------------===//

#include "Flatbuffer/Signatures.h"

#include "Dialect/Values.h"
#include "Flatbuffer/SourceFile.h"
#include "Support/Error.h"
#include "mlir/IR/Builders.h"

using namespace litefit;
using namespace litefit::wire;
using llvm::Error;

/// On a function: the keys of its further signatures.
static constexpr StringLiteral otherKeysAttrName = "tfl.other_signatures";
/// On an argument or result: further pairs of a key and a name.
static constexpr StringLiteral otherNamesAttrName = "tfl.other_names";
/// On the module: "key", "key<input" and "key>output" in the file's order,
/// because some callers go by position.
static constexpr StringLiteral orderAttrName = "tfl.signature_order";

namespace {
/// The arguments or the results of a function, while they are being named.
struct Ports {
  Ports(ArrayRef<int32_t> tensors, ArrayAttr existing);
  bool addName(uint32_t tensor, StringAttr key, StringAttr name,
               bool isFirstKey);
  SmallVector<DictionaryAttr> finish(MLIRContext *context);

  SmallVector<NamedAttrList> attributes;
  SmallVector<SmallVector<Attribute, 0>> otherNames;
  /// A tensor can be returned more than once. The last position comes first.
  DenseMap<int64_t, SmallVector<unsigned, 1>> positions;
};
} // namespace

Ports::Ports(ArrayRef<int32_t> tensors, ArrayAttr existing)
    : attributes(tensors.size()), otherNames(tensors.size()) {
  for (unsigned i : llvm::reverse(llvm::seq<unsigned>(tensors.size()))) {
    positions[tensors[i]].push_back(i);
    if (existing)
      attributes[i] = cast<DictionaryAttr>(existing[i]);
  }
}

bool Ports::addName(uint32_t tensor, StringAttr key, StringAttr name,
                    bool isFirstKey) {
  auto found = positions.find(tensor);
  if (found == positions.end())
    return false;
  unsigned position = found->second.back();
  if (found->second.size() > 1)
    found->second.pop_back();
  if (isFirstKey && !attributes[position].get(tfl::signatureNameAttrName))
    attributes[position].set(tfl::signatureNameAttrName, name);
  else
    otherNames[position].push_back(
        ArrayAttr::get(key.getContext(), {key, name}));
  return true;
}

SmallVector<DictionaryAttr> Ports::finish(MLIRContext *context) {
  SmallVector<DictionaryAttr> all;
  for (auto [own, others] : llvm::zip_equal(attributes, otherNames)) {
    if (!others.empty())
      own.set(otherNamesAttrName, ArrayAttr::get(context, others));
    all.push_back(own.getDictionary(context));
  }
  return all;
}

static Error addSignatures(func::FuncOp function, const schema::SubGraph &graph,
                           ArrayRef<const schema::SignatureDef *> signatures) {
  Builder builder(function);
  Ports inputs(view(graph.inputs()), function.getAllArgAttrs());
  Ports outputs(view(graph.outputs()), function.getAllResultAttrs());
  SmallVector<Attribute> keys;
  for (const schema::SignatureDef *signature : signatures) {
    StringAttr key = builder.getStringAttr(view(signature->signature_key()));
    for (auto [ports, entries] : {std::pair(&inputs, signature->inputs()),
                                  std::pair(&outputs, signature->outputs())})
      for (const schema::TensorMap *entry : view(entries))
        if (!ports->addName(entry->tensor_index(), key,
                            builder.getStringAttr(view(entry->name())),
                            keys.empty()))
          return makeError("signature '{0}' gives the name '{1}' to tensor "
                           "index {2}, which is not an {3} of its subgraph",
                           key.getValue(), view(entry->name()),
                           entry->tensor_index(),
                           ports == &inputs ? "input" : "output");
    keys.push_back(key);
  }
  function.setPublic();
  function->setAttr(tfl::signatureAttrName, keys.front());
  if (keys.size() > 1)
    function->setAttr(otherKeysAttrName,
                      builder.getArrayAttr(ArrayRef(keys).drop_front()));
  function.setAllArgAttrs(inputs.finish(builder.getContext()));
  function.setAllResultAttrs(outputs.finish(builder.getContext()));
  return Error::success();
}

static void recordOrder(ModuleOp module,
                        ArrayRef<const schema::SignatureDef *> signatures) {
  Builder builder(module);
  SmallVector<Attribute> order;
  for (const schema::SignatureDef *signature : signatures) {
    StringRef key = view(signature->signature_key());
    if (signatures.size() > 1)
      order.push_back(builder.getStringAttr(key));
    for (const auto &[side, entries] :
         {std::pair("<", view(signature->inputs())),
          std::pair(">", view(signature->outputs()))})
      if (entries.size() > 1)
        for (const schema::TensorMap *entry : entries)
          order.push_back(
              builder.getStringAttr(key + side + view(entry->name())));
  }
  if (!order.empty())
    module->setAttr(orderAttrName, builder.getArrayAttr(order));
}

Error wire::readSignatures(SourceFile &file, ModuleOp module,
                           ArrayRef<func::FuncOp> functions) {
  auto signatures = view(file.getModel().signature_defs());
  std::vector<SmallVector<const schema::SignatureDef *, 1>> bySubgraph(
      functions.size());
  llvm::StringSet<> keys;
  for (const schema::SignatureDef *signature : signatures) {
    StringRef key = view(signature->signature_key());
    if (signature->subgraph_index() >= functions.size())
      return makeError("signature '{0}' has the subgraph index {1}, which is "
                       "out of range: there are {2}",
                       key, signature->subgraph_index(), functions.size());
    if (Error error =
            file.spend(key.size() * (view(signature->inputs()).size() +
                                     view(signature->outputs()).size())))
      return error;
    if (!keys.insert(key).second)
      return makeError("two signatures have the key '{0}'", key);
    bySubgraph[signature->subgraph_index()].push_back(signature);
  }
  for (auto [function, graph, own] : llvm::zip_equal(
           functions, view(file.getModel().subgraphs()), bySubgraph))
    if (!own.empty())
      if (Error error = addSignatures(function, *graph, own))
        return error;
  recordOrder(module, signatures);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

namespace {
/// Tables with their place in the source's order. New ones come last.
template <typename Table>
using Ranked = std::vector<std::pair<size_t, Offset<Table>>>;

struct SignatureWriter {
  FlatBufferBuilder &builder;
  const DenseMap<Value, int32_t> &tensors;
  llvm::StringMap<size_t> order;

  size_t getRank(const Twine &entry) const {
    auto found = order.find(entry.str());
    return found == order.end() ? order.size() : found->second;
  }

  template <typename Table>
  auto writeInOrder(Ranked<Table> tables) {
    // Offsets grow in the order of writing.
    llvm::sort(tables, [](const auto &a, const auto &b) {
      return std::pair(a.first, a.second.o) < std::pair(b.first, b.second.o);
    });
    auto offsets = llvm::make_second_range(tables);
    return builder.CreateVector(
        std::vector<Offset<Table>>(offsets.begin(), offsets.end()));
  }

  llvm::StringMap<Ranked<schema::TensorMap>> writeNames(StringRef firstKey,
                                                        StringRef side,
                                                        ValueRange values,
                                                        ArrayAttr attributes);
  void write(func::FuncOp function, uint32_t index,
             Ranked<schema::SignatureDef> &signatures);
};
} // namespace

/// The entries for one side of a function, by signature.
llvm::StringMap<Ranked<schema::TensorMap>>
SignatureWriter::writeNames(StringRef firstKey, StringRef side,
                            ValueRange values, ArrayAttr attributes) {
  llvm::StringMap<Ranked<schema::TensorMap>> entries;
  auto add = [&](StringRef key, StringRef name, Value value) {
    entries[key].emplace_back(
        getRank(key + side + name),
        schema::CreateTensorMap(builder, writeString(builder, name),
                                tensors.lookup(value)));
  };
  for (auto [value, own] :
       llvm::zip(values, getMembers<DictionaryAttr>(attributes))) {
    if (Attribute name = own.get(tfl::signatureNameAttrName))
      add(firstKey, getText(name), value);
    for (ArrayAttr pair : getMembers<ArrayAttr>(own.get(otherNamesAttrName)))
      if (pair.size() == 2)
        add(getText(pair[0]), getText(pair[1]), value);
  }
  return entries;
}

void SignatureWriter::write(func::FuncOp function, uint32_t index,
                            Ranked<schema::SignatureDef> &signatures) {
  auto first = function->getAttrOfType<StringAttr>(tfl::signatureAttrName);
  if (!first || !function.isPublic())
    return;
  auto inputs = writeNames(first, "<", function.getArguments(),
                           function.getAllArgAttrs());
  auto outputs =
      writeNames(first, ">", function.front().getTerminator()->getOperands(),
                 function.getAllResultAttrs());
  auto keys = getMembers<StringAttr>(function->getAttr(otherKeysAttrName));
  keys.insert(keys.begin(), first);
  for (StringRef key : keys) {
    auto inputNames = writeInOrder(inputs[key]);
    auto outputNames = writeInOrder(outputs[key]);
    signatures.emplace_back(
        getRank(key),
        schema::CreateSignatureDef(builder, inputNames, outputNames,
                                   writeString(builder, key), index));
  }
}

Offset<flatbuffers::Vector<Offset<schema::SignatureDef>>>
wire::writeSignatures(FlatBufferBuilder &builder, ModuleOp module,
                      ArrayRef<func::FuncOp> functions,
                      const DenseMap<Value, int32_t> &tensors) {
  SignatureWriter writer{builder, tensors};
  for (StringRef entry : getMembers<StringAttr>(module->getAttr(orderAttrName)))
    writer.order.try_emplace(entry, writer.order.size());
  Ranked<schema::SignatureDef> signatures;
  for (auto [index, function] : llvm::enumerate(functions))
    writer.write(function, index, signatures);
  return signatures.empty() ? 0 : writer.writeInOrder(std::move(signatures));
}
