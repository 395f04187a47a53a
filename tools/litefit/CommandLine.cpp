//===- CommandLine.cpp - Declares commands and flags ----------------------===//

#include "CommandLine.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <CLI/CLI.hpp>
#include <cmath>

using namespace litefit;
using llvm::StringRef;

namespace {
/// Flags have names of their own for their values, and say in their help which
/// are repeatable.
struct HelpFormatter : CLI::Formatter {
  std::string make_option_opts(const CLI::Option *option) const override {
    std::string value = option->get_type_name();
    return option->get_positional() || option->get_expected_max() == 0
               ? ""
               : " " + value;
  }
  std::string make_option_desc(const CLI::Option *option) const override {
    return option->get_description() +
           (option->get_required() ? " (required)" : "");
  }
};
} // namespace

void Command::add(StringRef heading, llvm::ArrayRef<Flag> flags) {
  for (const Flag &flag : flags) {
    CLI::callback_t parseAll = [flag](const CLI::results_t &values) {
      for (const std::string &value : values)
        if (std::string problem = flag.parse(value); !problem.empty())
          throw CLI::ValidationError(flag.names, problem);
      return true;
    };
    CLI::Option *option =
        flag.valueName.empty()
            ? app.add_flag_callback(
                  flag.names, [=] { parseAll({""}); }, flag.help)
            : app.add_option(flag.names, CLI::callback_t(parseAll), flag.help)
                  ->type_name(flag.valueName);
    option->group(heading.str())->required(flag.count == Flag::Required);
    if (flag.count == Flag::Repeatable)
      option->take_all();
  }
}

void Command::setCheck(std::function<std::string()> check) {
  app.final_callback([=] {
    if (std::string problem = check(); !problem.empty())
      throw CLI::ValidationError(problem);
  });
}

bool Command::isChosen() const { return app.parsed(); }

CommandLine::CommandLine(StringRef summary, StringRef version,
                         StringRef examples)
    : app(std::make_unique<CLI::App>(summary.str(), "litefit")) {
  app->formatter(std::make_shared<HelpFormatter>());
  app->set_version_flag("--version", "litefit " + version.str());
  app->footer(examples.str());
  app->require_subcommand(1);
  app->failure_message([](const CLI::App *app, const CLI::Error &error) {
    std::string problem = error.what();
    if (app->get_subcommands().empty() && !app->remaining().empty())
      problem = "'" + app->remaining().front() + "' is not a command";
    return "litefit: error: " + problem + "\nSee --help for the usage.\n";
  });
}

CommandLine::~CommandLine() = default;

Command CommandLine::addCommand(StringRef name, StringRef summary,
                                StringRef examples) {
  return Command(
      *app->add_subcommand(name.str(), summary.str())->footer(examples.str()));
}

std::optional<int> CommandLine::parse(int argc, char **argv) {
  try {
    app->parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError &error) {
    return app->exit(error) == 0 ? 0 : 2;
  }
}

FlagParser litefit::storeIn(std::string &text) {
  return [&](StringRef value) {
    text = value;
    return value.empty() ? "it is empty" : "";
  };
}

FlagParser litefit::storeIn(bool &isGiven) {
  return [&](StringRef) {
    isGiven = true;
    return "";
  };
}

FlagParser litefit::appendTo(std::vector<std::string> &texts) {
  return [&](StringRef value) { return storeIn(texts.emplace_back())(value); };
}

FlagParser litefit::storeIn(std::optional<double> &number) {
  return [&](StringRef value) -> std::string {
    if (llvm::to_float(value.trim(), number.emplace()) &&
        !value.trim().empty() && std::isfinite(static_cast<float>(*number)))
      return "";
    return llvm::formatv("'{0}' is not a finite number", value);
  };
}

FlagParser litefit::storeIn(std::vector<float> &numbers) {
  return [&](StringRef value) -> std::string {
    for (StringRef part : llvm::split(value, ',')) {
      std::optional<double> number;
      if (std::string problem = storeIn(number)(part); !problem.empty())
        return problem;
      numbers.push_back(*number);
    }
    return "";
  };
}

FlagParser litefit::parseInteger(int64_t lowest, int64_t highest,
                                 std::function<void(int64_t)> store) {
  return [=](StringRef value) -> std::string {
    int64_t number;
    if (!llvm::to_integer(value, number, 10) || number < lowest ||
        number > highest)
      return llvm::formatv("'{0}' is not a whole number from {1} to {2}", value,
                           lowest, highest);
    store(number);
    return "";
  };
}

FlagParser litefit::parseChoice(llvm::ArrayRef<llvm::StringLiteral> names,
                                std::function<void(size_t)> store) {
  return [=](StringRef value) -> std::string {
    for (auto [index, name] : llvm::enumerate(names)) {
      if (name.equals_insensitive(value)) {
        store(index);
        return "";
      }
    }
    return llvm::formatv("'{0}' is not one of {1}", value,
                         llvm::join(names, ", "));
  };
}
