//===- Accuracy.h - Quantizes a calibrated module with little error -------===//

#ifndef LITEFIT_ACCURACY_ACCURACY_H
#define LITEFIT_ACCURACY_ACCURACY_H

#include "Quantize/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <bitset>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace litefit {
class Evaluator;

enum class Technique {
  Outliers,
  WideTails,
  Masks,
  Saturation,
  PoolToMean,
  Pixels,
  Centring,
  Equalization,
  Histograms,
  RangeSearch,
  BiasCorrection,
  Rounding,
  Guard,
  Unroundable,
  BoundaryScaling,
  Widening,
  Headroom,
  Gates,
  Transformers,
  ChannelSplitting,
  Smoothing,
  SoftmaxSplitting,
  Rotation,
  IntegerNorms,
  SmallLayers,
  Augmentation
};

/// As the command line spells them, in the order of the enum.
inline constexpr llvm::StringLiteral techniqueNames[] = {"outliers",
                                                         "wide-tails",
                                                         "masks",
                                                         "saturation",
                                                         "pool-to-mean",
                                                         "pixels",
                                                         "centring",
                                                         "equalization",
                                                         "histograms",
                                                         "range-search",
                                                         "bias-correction",
                                                         "rounding",
                                                         "guard",
                                                         "unroundable",
                                                         "boundary-scaling",
                                                         "widening",
                                                         "headroom",
                                                         "gates",
                                                         "transformers",
                                                         "channel-splitting",
                                                         "smoothing",
                                                         "softmax-splitting",
                                                         "rotation",
                                                         "integer-norms",
                                                         "small-layers",
                                                         "augmentation"};

struct AccuracyOptions {
  /// Whether to take more than about one pass over the samples.
  bool fullEffort = true;
  /// Whether weights are learned by gradient descent, a block of layers at
  /// once.
  bool reconstructs = false;
  std::bitset<std::size(techniqueNames)> disabled;

  bool uses(Technique technique) const { return !disabled[size_t(technique)]; }
  void disable(Technique technique) { disabled.set(size_t(technique)); }
};

/// What the accuracy passes of one compile share.
struct AccuracyContext {
  AccuracyOptions accuracy;
  QuantizeOptions quantize;
  /// Without one, only the techniques that need no more than ranges are used.
  Evaluator *evaluator = nullptr;
};

/// Rewrites a float module with precisions, and narrows its ranges, so that it
/// loses less when it is quantized.
void buildConditionPipeline(mlir::OpPassManager &pm,
                            const AccuracyContext &context);
/// Gives that module its integer types and weights.
void buildQuantizePipeline(mlir::OpPassManager &pm,
                           const AccuracyContext &context);

/// Chooses the precisions of a calibrated module and conditions it, quickly and
/// with no sample.
mlir::LogicalResult prepareDraft(mlir::ModuleOp module,
                                 const AccuracyOptions &accuracy,
                                 const QuantizeOptions &quantize);
/// A quantized copy of a conditioned module, made with no sample.
mlir::OwningOpRef<mlir::ModuleOp>
quantizeDraft(mlir::ModuleOp prepared, const AccuracyOptions &accuracy,
              const QuantizeOptions &quantize);

} // namespace litefit

#endif // LITEFIT_ACCURACY_ACCURACY_H
