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
class Option;
} // namespace CLI

namespace litefit {

/// Adds an option of these names, which checks its value and stores it.
using FlagParser =
    std::function<CLI::Option *(CLI::App &app, const std::string &names)>;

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
  /// Runs after all flags are parsed; returns what is wrong, or nothing.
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

/// Parses `words` by the flags that `addFlags` declares. Returns what is wrong,
/// or nothing.
std::string parseFlags(std::vector<std::string> words,
                       llvm::function_ref<void(Command &)> addFlags);

FlagParser storeIn(std::string &text);
FlagParser storeIn(bool &isGiven);
FlagParser appendTo(std::vector<std::string> &texts);
/// A finite number.
FlagParser storeIn(std::optional<double> &number);
FlagParser storeIn(std::optional<double> &number, int lowest, int highest);
/// Finite numbers with commas between them.
FlagParser storeIn(std::vector<float> &numbers);
/// As in 470000, 1.5MB or 256KiB.
FlagParser storeBytes(std::optional<uint64_t> &bytes);
/// As in 800us, 2.5ms or 1s. A bare number is of milliseconds.
FlagParser storeMicroseconds(std::optional<double> &time);

/// `store` returns what is wrong with the value, or nothing.
FlagParser parseText(std::function<std::string(llvm::StringRef)> store);
FlagParser
parseNumbers(std::function<std::string(llvm::ArrayRef<float>)> store);
FlagParser parseInteger(int64_t lowest, int64_t highest,
                        std::function<void(int64_t)> store);
/// One of `names`, in any letter case; `store` gets its position.
FlagParser parseChoice(llvm::ArrayRef<llvm::StringLiteral> names,
                       std::function<void(size_t)> store);
/// The same for each of several, with commas between them.
FlagParser parseChoices(llvm::ArrayRef<llvm::StringLiteral> names,
                        std::function<void(size_t)> store);
/// Tells a default from the same value given.
FlagParser noteGiven(bool &isGiven, FlagParser parse);

/// `names` are in the order of the enum.
template <typename Enum>
FlagParser storeIn(Enum &choice, llvm::ArrayRef<llvm::StringLiteral> names) {
  return parseChoice(names, [&](size_t index) { choice = Enum(index); });
}

} // namespace litefit

#endif // LITEFIT_TOOLS_COMMANDLINE_H
