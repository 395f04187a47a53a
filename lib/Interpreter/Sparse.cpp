//===- Sparse.cpp - Constants that store only some elements ---------------===//
//
// The stored elements are the leaves of a tree. Each level of it runs along one
// axis of the tensor, or of its blocks, and has either every index (DENSE) or
// those in a list (SPARSE_CSR).
//
//===----------------------------------------------------------------------===//

#include "Interpreter/Sparse.h"

#include "Dialect/Constants.h"
#include "Interpreter/Encoding.h"
#include "Interpreter/Kernels/StridedCopy.h"

using llvm::Error;
using llvm::Expected;

namespace litefit {

static Error malformed(StringRef field) {
  return makeError("the {0} of a sparse constant is malformed", field);
}

static ArrayRef<int32_t> getList(DictionaryAttr table, StringRef field) {
  auto list = table.getAs<DenseI32ArrayAttr>(field);
  return list ? list.asArrayRef() : ArrayRef<int32_t>();
}

/// The dense tensor with an axis for each level.
static Expected<Layout> getTreeLayout(ArrayRef<int64_t> shape,
                                      DictionaryAttr sparsity,
                                      ArrayRef<DictionaryAttr> levels) {
  ArrayRef<int32_t> blocked = getList(sparsity, "block_map");
  Shape order(getList(sparsity, "traversal_order"));
  int64_t depth = shape.size() + blocked.size();
  auto axes = llvm::seq(depth);
  if (blocked.size() > shape.size() || std::ssize(levels) != depth ||
      !std::is_permutation(order.begin(), order.end(), axes.begin(),
                           axes.end()))
    return malformed("traversal_order");

  Layout layout(shape);
  for (int32_t axis : blocked) {
    size_t level = llvm::find(order, layout.sizes.size()) - order.begin();
    auto sizeAttr = levels[level].getAs<IntegerAttr>("dense_size");
    int64_t size = sizeAttr ? sizeAttr.getValue().getSExtValue() : 0;
    if (axis < 0 || axis >= std::ssize(shape) || size < 1 ||
        layout.sizes[axis] % size)
      return malformed("block_map");
    layout.sizes.push_back(size);
    layout.strides.push_back(int64_t(layout.strides[axis]));
    layout = layout.slice(axis, 0, layout.sizes[axis] / size, size);
  }
  return layout.permute(order);
}

/// From where the nodes of one level lie in the dense tensor to where their
/// children do.
static Expected<std::vector<uint32_t>> descend(ArrayRef<uint32_t> parents,
                                               DictionaryAttr level,
                                               int64_t size, int64_t stride) {
  std::vector<uint32_t> children;
  auto format = level.getAs<StringAttr>("format");
  if (!format || format == "DENSE") {
    for (uint32_t parent : parents)
      for (int64_t index = 0; index < size; ++index)
        children.push_back(parent + index * stride);
    return children;
  }
  ArrayRef<int32_t> segments = getList(level, "array_segments");
  ArrayRef<int32_t> indices = getList(level, "array_indices");
  if (segments.size() <= parents.size() || segments.front() != 0 ||
      !llvm::is_sorted(segments) || segments.back() > std::ssize(indices))
    return malformed("array_segments");
  for (auto [parent, begin, end] :
       llvm::zip(parents, segments, segments.drop_front())) {
    if (end - begin > size)
      return malformed("array_segments");
    for (int32_t index : indices.slice(begin, end - begin)) {
      if (index < 0 || index >= size)
        return malformed("array_indices");
      children.push_back(parent + index * stride);
    }
  }
  return children;
}

/// Where each stored element lies in the dense tensor.
static Expected<std::vector<uint32_t>> locateLeaves(ArrayRef<int64_t> shape,
                                                    DictionaryAttr sparsity) {
  auto metadata = sparsity.getAs<ArrayAttr>("dim_metadata");
  if (!metadata || !llvm::all_of(metadata, llvm::IsaPred<DictionaryAttr>))
    return malformed("dim_metadata");
  auto levels = llvm::to_vector(metadata.getAsRange<DictionaryAttr>());
  Expected<Layout> tree = getTreeLayout(shape, sparsity, levels);
  if (!tree)
    return tree.takeError();
  std::vector<uint32_t> nodes = {0};
  for (auto [level, size, stride] :
       llvm::zip_equal(levels, tree->sizes, tree->strides))
    if (Error error = descend(nodes, level, size, stride).moveInto(nodes))
      return error;
  return nodes;
}

Expected<Tensor> loadSparseConstant(tfl::ConstOp constant) {
  RankedTensorType type = constant.getType();
  if (Error error = checkShape(getElementKind(type), type.getShape()))
    return error;
  size_t count = type.getNumElements();
  size_t byteSize = tfl::getByteSize(type).value_or(0);
  if (byteSize < count || count == 0)
    return unsupported("its sparse elements are not whole bytes");

  Expected<std::vector<uint32_t>> leaves =
      locateLeaves(type.getShape(), constant.getSparsityAttr());
  if (!leaves)
    return leaves.takeError();
  ArrayRef<char> stored = tfl::getBytes(constant.getValue());
  size_t width = byteSize / count;
  if (stored.size() < leaves->size() * width)
    return malformed("buffer");
  std::vector<char> dense(byteSize);
  for (auto [index, leaf] : llvm::enumerate(*leaves))
    llvm::copy(stored.slice(index * width, width), &dense[leaf * width]);

  Expected<Tensor> tensor = decodeTensor(dense, type, type.getShape());
  if (!tensor)
    return tensor;
  return tensor->clone();
}

} // namespace litefit
