//===- Exhaustion.h - Running out of memory is no crash -------------------===//

#ifndef LITEFIT_SUPPORT_EXHAUSTION_H
#define LITEFIT_SUPPORT_EXHAUSTION_H

namespace litefit {

/// For a program's `main`, after `InitLLVM`. A failed allocation then ends in a
/// message and status 1, and a limit on file size counts as a full disk.
void reportExhaustion();

} // namespace litefit

#endif // LITEFIT_SUPPORT_EXHAUSTION_H
