//===- Choices.h - The ways to run each op, for a search ------------------===//

#ifndef LITEFIT_BUDGET_CHOICES_H
#define LITEFIT_BUDGET_CHOICES_H

#include "Budget/Noise.h"
#include "Quantize/Options.h"
#include "Targets/Platform.h"

namespace litefit::budget {

/// Which options a search is offered, besides those of the scheme.
struct Offer {
  bool floats = true;
  /// One scale for all weights of a layer, which only saves bytes.
  bool perTensor = false;
  /// Devices other than the one that would claim the op, as stages allow.
  bool anyDevice = false;
};

struct Choices {
  /// Quantizes `module`, whose sites are numbered, in each precision and
  /// granularity on offer. The options of a site are placement's alternatives
  /// for the resulting ops. An op that has a `tfl.precision` keeps it.
  static FailureOr<Choices> list(ModuleOp module, const NoiseProfile &noise,
                                 const Platform &platform,
                                 const QuantizeOptions &options, Offer offer);

  /// Sets the precisions of an assignment on a clone of the module. `limited`
  /// has some of the options of `problem`.
  void apply(const Problem &limited, const Assignment &assignment,
             ModuleOp module) const;

  Problem problem;
  /// By site and kind.
  DenseMap<std::pair<unsigned, unsigned>, tfl::PrecisionAttr> precisions;
};

} // namespace litefit::budget

#endif // LITEFIT_BUDGET_CHOICES_H
