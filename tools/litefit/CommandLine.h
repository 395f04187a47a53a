//===- CommandLine.h - Declares commands and flags ------------------------===//
//
// CLI11 takes longer to compile than any file of litefit, so one file holds it.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_TOOLS_COMMANDLINE_H
#define LITEFIT_TOOLS_COMMANDLINE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
} // namespace CLI

namespace litefit {

/// Takes a flag's value. Returns what is wrong with it, or nothing.
using FlagParser = std::function<std::string(llvm::StringRef value)>;

struct Flag {
  /// "-o,--output", or without dashes a positional argument.
  std::string names;
  /// What `--help` calls the value; empty for a flag that takes none.
  std::string valueName;
  std::string help;
  FlagParser parse;
  enum { Optional, Required, Repeatable } count = Optional;
};

class Command {
public:
  explicit Command(CLI::App &app) : app(app) {}

  /// Adds flags that `--help` lists under `heading`.
  void add(llvm::StringRef heading, llvm::ArrayRef<Flag> flags);
  /// Runs after all flags are parsed; like a FlagParser, it can refuse them.
  void setCheck(std::function<std::string()> check);
  bool isChosen() const;

private:
  CLI::App &app;
};

class CommandLine {
public:
  CommandLine(llvm::StringRef summary, llvm::StringRef version,
              llvm::StringRef examples);
  ~CommandLine();

  Command addCommand(llvm::StringRef name, llvm::StringRef summary,
                     llvm::StringRef examples);

  /// Returns the exit status if there is nothing more to do: 0 after `--help`
  /// or `--version`, 2 after wrong usage.
  std::optional<int> parse(int argc, char **argv);

private:
  std::unique_ptr<CLI::App> app;
};

FlagParser storeIn(std::string &text);
FlagParser storeIn(bool &isGiven);
FlagParser appendTo(std::vector<std::string> &texts);
/// A finite number.
FlagParser storeIn(std::optional<double> &number);
/// Finite numbers with commas between them.
FlagParser storeIn(std::vector<float> &numbers);
FlagParser parseInteger(int64_t lowest, int64_t highest,
                        std::function<void(int64_t)> store);
/// One of `names`, in any letter case; `store` gets its position.
FlagParser parseChoice(llvm::ArrayRef<llvm::StringLiteral> names,
                       std::function<void(size_t)> store);

/// `names` are in the order of the enum.
template <typename Enum>
FlagParser storeIn(Enum &choice, llvm::ArrayRef<llvm::StringLiteral> names) {
  return parseChoice(names, [&](size_t index) { choice = Enum(index); });
}

} // namespace litefit

#endif // LITEFIT_TOOLS_COMMANDLINE_H
