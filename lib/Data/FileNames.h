//===- FileNames.h - What names say, and how they are spelled -------------===//

#ifndef LITEFIT_DATA_FILENAMES_H
#define LITEFIT_DATA_FILENAMES_H

#include "llvm/ADT/StringRef.h"

namespace litefit::data {

/// `name` in Unicode's form NFC; macOS stores accents apart from their letters.
std::string composeAccents(llvm::StringRef name);
/// That, and also the same for any letter case or width.
std::string foldCase(llvm::StringRef name);

/// Whether `path` ends as arrays, images or sound do, in any common format.
bool hasSampleSuffix(llvm::StringRef path);

/// Whether a word of `name` says that it holds the right answers, as in
/// "y_train" or "masks".
bool namesTargets(llvm::StringRef name);

} // namespace litefit::data

#endif // LITEFIT_DATA_FILENAMES_H
