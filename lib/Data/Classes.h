//===- Classes.h - The numbers of the classes that labels name ------------===//

#ifndef LITEFIT_DATA_CLASSES_H
#define LITEFIT_DATA_CLASSES_H

#include "Data/Messages.h"

namespace litefit::data {

/// Takes "3.0" too, as spreadsheets and numpy.savetxt write it.
std::optional<int64_t> parseClass(llvm::StringRef text);

/// The place of `name` among the words that head labels, the surest first.
std::optional<size_t> rankAsLabelHeading(llvm::StringRef name);

/// The class of each of `names`, which are some of `classes`. Numbers stand for
/// themselves. Other names count from 0 in sorted order, as they do in Keras
/// and torchvision; a note about `origin` says so.
llvm::Expected<std::vector<int64_t>>
numberClasses(llvm::ArrayRef<llvm::StringRef> names,
              llvm::ArrayRef<llvm::StringRef> classes, llvm::StringRef origin,
              Messages &messages);

} // namespace litefit::data

#endif // LITEFIT_DATA_CLASSES_H
