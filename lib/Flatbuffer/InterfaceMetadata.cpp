//===- InterfaceMetadata.cpp - Reading and mending TFLITE_METADATA --------===//

#include "Flatbuffer/InterfaceMetadata.h"

#include "Dialect/Constants.h"
#include "Dialect/Values.h"
#include "Flatbuffer/InterfaceMetadata_generated.h"
#include "Flatbuffer/Metadata.h"
#include "Flatbuffer/Normalization.h"
#include "Flatbuffer/TensorInfo.h"

using namespace litefit;
using namespace litefit::wire;
using flatbuffers::uoffset_t;

using Tensors = SmallVector<TensorInfo, 0>;
using PortList = flatbuffers::Vector<Offset<interface::Port>>;

static Tensors getInputs(func::FuncOp function) {
  Tensors inputs;
  for (BlockArgument argument : function.getArguments())
    inputs.push_back({tfl::getInputName(function, argument.getArgNumber()),
                      cast<TensorType>(argument.getType())});
  return inputs;
}

static Tensors getOutputs(func::FuncOp function) {
  Tensors outputs;
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    outputs.push_back(
        {tfl::getOutputName(function, index), cast<TensorType>(type)});
  return outputs;
}

static Tensors getRecorded(DictionaryAttr entry, StringRef side) {
  Tensors tensors;
  for (Attribute attribute : getMembers<Attribute>(entry.get(side)))
    if (std::optional<TensorInfo> tensor = TensorInfo::fromAttr(attribute))
      tensors.push_back(*tensor);
  return tensors;
}

void wire::recordInterface(ModuleOp module, NamedAttrList &entry) {
  auto toAttr = [&](const Tensors &tensors) {
    return ArrayAttr::get(module.getContext(),
                          llvm::to_vector_of<Attribute>(llvm::map_range(
                              tensors, std::mem_fn(&TensorInfo::toAttr))));
  };
  func::FuncOp main = tfl::getEntryPoints(module).front();
  entry.set("inputs", toAttr(getInputs(main)));
  entry.set("outputs", toAttr(getOutputs(main)));
}

/// Where each of `now` was among `before`. Passes remove inputs and outputs,
/// but never reorder them.
static std::optional<SmallVector<size_t>> match(const Tensors &before,
                                                const Tensors &now) {
  SmallVector<size_t> positions;
  size_t next = 0;
  for (const TensorInfo &tensor : now) {
    while (next < before.size() && before[next].name != tensor.name)
      ++next;
    if (next == before.size())
      return std::nullopt;
    positions.push_back(next++);
  }
  return positions;
}

/// Null if the bytes are damaged or describe no subgraph.
static const interface::Graph *getFirstGraph(ArrayRef<char> bytes) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    return nullptr;
  flatbuffers::Verifier verifier(
      reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
  if (!interface::VerifyDescriptionBuffer(verifier))
    return nullptr;
  auto graphs = view(interface::GetDescription(bytes.data())->graphs());
  return graphs.empty() ? nullptr : graphs.front();
}

/// A copy, because the flatbuffer needs more alignment than bytes have.
static std::vector<char> getContent(DictionaryAttr entry) {
  ElementsAttr value = getData(entry.get("value"));
  return value ? tfl::getBytes(value).vec() : std::vector<char>();
}

/// The number in a tensor of `to` that means what `stored` does in `from`.
static float convertStored(float stored, Type from, Type to) {
  double real = stored;
  if (auto type = dyn_cast<quant::UniformQuantizedType>(from))
    real = (real - type.getZeroPoint()) * type.getScale();
  auto type = dyn_cast<quant::UniformQuantizedType>(to);
  if (!type)
    return real;
  return std::clamp<double>(std::round(real / type.getScale()) +
                                type.getZeroPoint(),
                            type.getStorageTypeMin(), type.getStorageTypeMax());
}

namespace {
/// Edits a copy in place, so that every field that litefit doesn't know stays.
struct Editor {
  ArrayRef<char> original;
  std::vector<char> edited = original;

  size_t getPosition(const void *field) const {
    return static_cast<const char *>(field) - original.data();
  }

  template <typename T>
  void set(const void *field, T value) {
    std::memcpy(&edited[getPosition(field)], &value, sizeof(T));
  }

  void convertBounds(const interface::Bounds &bounds, Type from, Type to) {
    for (ArrayRef<float> side : {view(bounds.min()), view(bounds.max())})
      for (const float &bound : side)
        set(&bound, convertStored(bound, from, to));
  }

  bool fit(const PortList *ports, const Tensors &before, const Tensors &now);
};
} // namespace

bool Editor::fit(const PortList *ports, const Tensors &before,
                 const Tensors &now) {
  std::optional<SmallVector<size_t>> positions = match(before, now);
  if (!positions)
    return false;
  if (!ports || ports->size() != before.size())
    return now.size() == before.size();
  set<uoffset_t>(ports, now.size());
  for (auto [index, position] : llvm::enumerate(*positions)) {
    const interface::Port *port = ports->Get(position);
    const uint8_t *slot = ports->Data() + index * sizeof(uoffset_t);
    set<uoffset_t>(slot, getPosition(port) - getPosition(slot));
    Type from = before[position].type.getElementType();
    Type to = now[index].type.getElementType();
    if (port->bounds() && from != to)
      convertBounds(*port->bounds(), from, to);
  }
  return true;
}

std::optional<std::vector<char>> wire::fitToInterface(ModuleOp module,
                                                      DictionaryAttr entry) {
  std::vector<char> content = getContent(entry);
  const interface::Graph *graph = getFirstGraph(content);
  func::FuncOp main = tfl::getEntryPoints(module).front();
  Editor editor{content};
  if (editor.fit(graph ? graph->inputs() : nullptr,
                 getRecorded(entry, "inputs"), getInputs(main)) &&
      editor.fit(graph ? graph->outputs() : nullptr,
                 getRecorded(entry, "outputs"), getOutputs(main)))
    return editor.edited;
  return std::nullopt;
}

static std::optional<Normalization>
getNormalization(const interface::Port &port) {
  auto isUsable = [](ArrayRef<float> values) {
    return !values.empty() &&
           llvm::all_of(values, [](float x) { return std::isfinite(x); });
  };
  for (const interface::Processing *processing : view(port.processing())) {
    const interface::Normalization *step = processing->step_as_Normalization();
    if (!step)
      continue;
    ArrayRef<float> mean = view(step->mean()), scale = view(step->deviation());
    if (isUsable(mean) && isUsable(scale) && !llvm::is_contained(scale, 0.0F))
      return Normalization{llvm::to_vector<3>(mean), llvm::to_vector<3>(scale)};
  }
  return std::nullopt;
}

std::optional<Normalization> litefit::getInputNormalization(ModuleOp module,
                                                            unsigned index) {
  for (auto entry :
       getMembers<DictionaryAttr>(module->getAttr(metadataAttrName))) {
    if (getText(entry.get("name")) != interfaceMetadataName)
      continue;
    std::vector<char> content =
        fitToInterface(module, entry).value_or(std::vector<char>());
    const interface::Graph *graph = getFirstGraph(content);
    if (graph && index < view(graph->inputs()).size())
      return getNormalization(*graph->inputs()->Get(index));
  }
  return std::nullopt;
}
