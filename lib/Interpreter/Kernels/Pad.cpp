//===- Pad.cpp - Ops that add or crop margins -----------------------------===//

#include "Dialect/Ops/ShapeOps.h"
#include "Interpreter/Kernels/Operands.h"
#include "Interpreter/Kernels/StridedCopy.h"

using llvm::Error;
using llvm::Expected;

namespace litefit {
namespace {

/// What lies before and after a tensor on each of its axes.
struct Margins {
  /// Reads a pair for each of `count` axes from `first` on; the rest have none.
  static Expected<Margins> read(KernelSetup &setup, unsigned operand,
                                int64_t first, int64_t count);

  /// `shape` with the margins added, or with `sign` -1, removed.
  Shape apply(ArrayRef<int64_t> shape, int sign = 1) const {
    Shape result(shape);
    for (auto [size, low, high] : llvm::zip_equal(result, before, after))
      size += sign * (low + high);
    return result;
  }

  Shape before, after;
};

/// Copies a tensor and fills the margins around it, writing each element once.
class ConstantPad {
public:
  ConstantPad(const Tensor &input, const Margins &margins);

  void operator()(const void *input, const void *value, void *result) const {
    interior(input, result);
    for (const StridedCopy &border : borders)
      border(value, result);
  }

private:
  StridedCopy interior;
  std::vector<StridedCopy> borders;
};

/// The view that SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND share: an image whose
/// spatial axes are each cut in blocks, and a batch for each place in a block.
struct BatchedBlocks {
  BatchedBlocks(ArrayRef<int64_t> imageShape, ArrayRef<int64_t> block);

  /// The elements of the image, in the order of the batched tensor.
  Layout layout = Layout({});
  Shape batchedShape;
};

} // namespace

/// All bits clear: a zero of every kind.
static constexpr int64_t zero = 0;

Expected<Margins> Margins::read(KernelSetup &setup, unsigned operand,
                                int64_t first, int64_t count) {
  Expected<Shape> pairs = readList(setup, operand, "margins", 2 * count);
  if (!pairs)
    return pairs.takeError();
  if (llvm::any_of(*pairs, [](int64_t size) { return size < 0; }))
    return makeError("one of the margins {0} is negative", formatShape(*pairs));
  int64_t rank = setup.operand(0).getRank();
  Margins margins = {Shape(rank), Shape(rank)};
  for (int64_t index : llvm::seq(count)) {
    margins.before[first + index] = (*pairs)[2 * index];
    margins.after[first + index] = (*pairs)[2 * index + 1];
  }
  return margins;
}

/// Where `input` lies once it is padded.
static Layout locateInterior(const Tensor &input, const Margins &margins) {
  return Layout(margins.apply(input.getShape()))
      .slice(margins.before, input.getShape());
}

ConstantPad::ConstantPad(const Tensor &input, const Margins &margins)
    : interior(input.getKind(), Layout(input.getShape()),
               locateInterior(input, margins)) {
  Layout rest(margins.apply(input.getShape()));
  for (auto [axis, size, before, after] :
       llvm::enumerate(input.getShape(), margins.before, margins.after)) {
    for (const Layout &border :
         {rest.slice(axis, 0, before), rest.slice(axis, before + size, after)})
      borders.emplace_back(input.getKind(), Layout::repeat(border.sizes),
                           border);
    rest = rest.slice(axis, before, size);
  }
}

/// Reads operand 1, and declares the result as operand 0 with those margins.
static Expected<Margins> declarePadded(KernelSetup &setup) {
  const Tensor &input = setup.operand(0);
  Expected<Margins> margins = Margins::read(setup, 1, 0, input.getRank());
  if (!margins)
    return margins;
  if (Error error =
          declareResult(setup, input, margins->apply(input.getShape())))
    return error;
  return margins;
}

static Expected<Kernel> preparePad(Operation *, KernelSetup &setup) {
  Expected<Margins> margins = declarePadded(setup);
  if (!margins)
    return margins.takeError();
  const Tensor &input = setup.operand(0), &value = setup.operand(2);
  if (value && (value.size() != 1 || value.getKind() != input.getKind()))
    return makeError("expected one element of the input's type to pad with");
  return [pad = ConstantPad(input, *margins)](KernelCall &call) {
    const Tensor &value = call.operand(2);
    pad(call.operand(0).data(), value ? value.data<const void>() : &zero,
        call.result(0).data());
  };
}

static Expected<Kernel> prepareMirrorPad(tfl::MirrorPadOp op,
                                         KernelSetup &setup) {
  Expected<Margins> margins = declarePadded(setup);
  if (!margins)
    return margins.takeError();
  const Tensor &input = setup.operand(0);
  ElementKind kind = input.getKind();
  int64_t skipped = op.getMode() == "REFLECT";

  // Each axis in turn mirrors all that is written so far.
  Layout written = locateInterior(input, *margins);
  StridedCopy interior(kind, Layout(input.getShape()), written);
  std::vector<StridedCopy> mirrors;
  for (auto [axis, size, before, after] :
       llvm::enumerate(input.getShape(), margins->before, margins->after)) {
    int64_t widest = std::max(before, after);
    if (widest > 0 && widest > size - skipped)
      return makeError("a margin of {0} is too wide to mirror axis {1} of {2}",
                       widest, axis, formatShape(input.getShape()));
    mirrors.emplace_back(kind,
                         written.slice(axis, before - 1 + skipped, before, -1),
                         written.slice(axis, -before, before));
    mirrors.emplace_back(kind,
                         written.slice(axis, size - 1 - skipped, after, -1),
                         written.slice(axis, size, after));
    written = written.slice(axis, -before, before + size + after);
  }
  return [=](KernelCall &call) {
    char *result = call.result(0).data();
    interior(call.operand(0).data(), result);
    for (const StridedCopy &mirror : mirrors)
      mirror(result, result);
  };
}

BatchedBlocks::BatchedBlocks(ArrayRef<int64_t> imageShape,
                             ArrayRef<int64_t> block)
    : batchedShape(imageShape) {
  Layout image(imageShape);
  for (auto [index, size] : llvm::enumerate(block)) {
    layout.sizes.push_back(size);
    layout.strides.push_back(image.strides[index + 1]);
    batchedShape[0] *= size;
    batchedShape[index + 1] /= size;
    image = image.slice(index + 1, 0, batchedShape[index + 1], size);
  }
  layout.sizes.append(image.sizes);
  layout.strides.append(image.strides);
}

/// The block shape in operand 1, and the margins in operand 2.
static Expected<std::pair<Shape, Margins>> readBlocks(KernelSetup &setup) {
  Expected<Shape> block = readList(setup, 1, "block shape");
  if (!block)
    return block.takeError();
  const Tensor &input = setup.operand(0);
  if (std::ssize(*block) >= input.getRank() || llvm::is_contained(*block, 0))
    return makeError("blocks of {0} do not suit shape {1}", formatShape(*block),
                     formatShape(input.getShape()));
  if (Error error = checkShape(input.getKind(), *block))
    return error;
  Expected<Margins> margins = Margins::read(setup, 2, 1, block->size());
  if (!margins)
    return margins.takeError();
  return std::pair(*block, *margins);
}

static Expected<Kernel> prepareSpaceToBatch(tfl::SpaceToBatchNdOp,
                                            KernelSetup &setup) {
  Expected<std::pair<Shape, Margins>> operands = readBlocks(setup);
  if (!operands)
    return operands.takeError();
  auto &[block, margins] = *operands;
  const Tensor &input = setup.operand(0);
  Shape padded = margins.apply(input.getShape());
  if (Error error = reserveScratch(setup, input.getKind(), padded))
    return error;
  for (auto [size, blockSize] : llvm::zip(llvm::drop_begin(padded), block))
    if (size % blockSize)
      return makeError("shape {0} does not divide into blocks of {1}",
                       formatShape(padded), formatShape(block));
  BatchedBlocks blocks(padded, block);
  if (Error error = declareResult(setup, input, blocks.batchedShape))
    return error;

  ConstantPad pad(input, margins);
  StridedCopy batch(input.getKind(), blocks.layout,
                    Layout(blocks.layout.sizes));
  return [=](KernelCall &call) {
    pad(call.operand(0).data(), &zero, call.scratch());
    batch(call.scratch(), call.result(0).data());
  };
}

static Expected<Kernel> prepareBatchToSpace(tfl::BatchToSpaceNdOp,
                                            KernelSetup &setup) {
  Expected<std::pair<Shape, Margins>> operands = readBlocks(setup);
  if (!operands)
    return operands.takeError();
  auto &[block, crops] = *operands;
  const Tensor &input = setup.operand(0);
  Shape image(input.getShape());
  if (image[0] % countElements(block))
    return makeError("a batch of {0} does not make blocks of {1}", image[0],
                     formatShape(block));
  image[0] /= countElements(block);
  for (auto [size, blockSize] : llvm::zip(llvm::drop_begin(image), block))
    size *= blockSize;
  Shape shape = crops.apply(image, -1);
  if (Error error = reserveScratch(setup, input.getKind(), image))
    return error;
  if (Error error = declareResult(setup, input, shape))
    return error;

  Layout blocks = BatchedBlocks(image, block).layout;
  StridedCopy unbatch(input.getKind(), Layout(blocks.sizes), blocks);
  StridedCopy crop(input.getKind(), Layout(image).slice(crops.before, shape),
                   Layout(shape));
  return [=](KernelCall &call) {
    unbatch(call.operand(0).data(), call.scratch());
    crop(call.scratch(), call.result(0).data());
  };
}

void registerPadKernels(KernelRegistry &registry) {
  registry.add(tfl::PadOp::getOperationName(), preparePad);
  registry.add(tfl::PadV2Op::getOperationName(), preparePad,
               {.requiredOperands = 2});
  registry.add(prepareMirrorPad);
  registry.add(prepareSpaceToBatch);
  registry.add(prepareBatchToSpace);
}

} // namespace litefit
