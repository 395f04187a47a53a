//===- CommandLine.cpp - Declares commands and flags ----------------------===//

#include "CommandLine.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <CLI/CLI.hpp>
#include <cfloat>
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
    CLI::Option *option = flag.parse(app, flag.names);
    option->description(flag.help)->type_name(flag.valueName);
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

/// Has `validator` say what is `expected`, which users find plainer.
static CLI::Validator expect(std::string expected, CLI::Validator validator) {
  auto check = [=](std::string &value) {
    std::string given = value;
    return validator(value).empty() ? "" : "'" + given + "' is not " + expected;
  };
  return {check, ""};
}

/// CLI::Range lets NaN through.
static CLI::Validator isNumber(double lowest, double highest) {
  auto refuseNan = [](const std::string &value) {
    return std::string(StringRef(value).contains_insensitive("nan") ? "NaN"
                                                                    : "");
  };
  return CLI::Range(lowest, highest) & CLI::Validator(refuseNan, "");
}

static CLI::Validator isFinite() {
  return expect("a finite number", isNumber(-FLT_MAX, FLT_MAX));
}

static void refuseIf(const std::string &names, const std::string &problem) {
  if (!problem.empty())
    throw CLI::ValidationError(names, problem);
}

FlagParser litefit::parseText(std::function<std::string(StringRef)> store) {
  return [=](CLI::App &app, const std::string &names) {
    return app.add_option(names)->each([=](const std::string &value) {
      if (std::string problem = value.empty() ? "it is empty" : store(value);
          !problem.empty())
        throw CLI::ValidationError(problem);
    });
  };
}

FlagParser litefit::storeIn(std::string &text) {
  return parseText([&](StringRef value) {
    text = value;
    return "";
  });
}

FlagParser litefit::appendTo(std::vector<std::string> &texts) {
  return parseText([&](StringRef value) {
    texts.emplace_back(value);
    return "";
  });
}

std::string litefit::parseFlags(std::vector<std::string> words,
                                llvm::function_ref<void(Command &)> addFlags) {
  CLI::App app;
  app.set_help_flag();
  Command command(app);
  addFlags(command);
  try {
    // CLI11 takes the last word first.
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    return "";
  } catch (const CLI::ParseError &error) {
    return error.what();
  }
}

FlagParser litefit::storeIn(bool &isGiven) {
  return [&](CLI::App &app, const std::string &names) {
    return app.add_flag(names, isGiven);
  };
}

template <typename Value>
static FlagParser parseChecked(CLI::Validator validator,
                               std::function<void(const Value &)> store) {
  return [=](CLI::App &app, const std::string &names) {
    return app.add_option_function(names, store)->check(validator);
  };
}

FlagParser litefit::storeIn(std::optional<double> &number) {
  return parseChecked<double>(isFinite(),
                              [&](double value) { number = value; });
}

FlagParser litefit::storeIn(std::optional<double> &number, int lowest,
                            int highest) {
  return parseChecked<double>(
      expect(llvm::formatv("a number from {0} to {1}", lowest, highest),
             isNumber(lowest, highest)),
      [&](double value) { number = value; });
}

FlagParser litefit::parseInteger(int64_t lowest, int64_t highest,
                                 std::function<void(int64_t)> store) {
  return parseChecked<int64_t>(
      expect(llvm::formatv("a whole number from {0} to {1}", lowest, highest),
             CLI::Range(lowest, highest)),
      store);
}

FlagParser
litefit::parseNumbers(std::function<std::string(llvm::ArrayRef<float>)> store) {
  return [=](CLI::App &app, const std::string &names) {
    auto storeAll = [=](const std::vector<float> &numbers) {
      refuseIf(names, store(numbers));
    };
    return app.add_option_function<std::vector<float>>(names, storeAll)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(isFinite());
  };
}

FlagParser litefit::storeIn(std::vector<float> &numbers) {
  return parseNumbers([&](llvm::ArrayRef<float> values) {
    numbers = values;
    return "";
  });
}

/// CLI11 takes no fraction of a unit, or else keeps only six digits. So it
/// reads just the unit. Returns 0 for an unknown one.
static double parseUnit(StringRef unit) {
  std::string size = "1" + unit.str();
  try {
    CLI::AsSizeValue(/*kb_is_1000=*/true)(size);
    return std::stod(size);
  } catch (const CLI::ValidationError &) {
    return 0;
  }
}

FlagParser litefit::storeBytes(std::optional<uint64_t> &bytes) {
  return parseText([&](StringRef value) -> std::string {
    StringRef digits = value.take_until(llvm::isAlpha);
    double count, unit = parseUnit(value.drop_front(digits.size()));
    if (!llvm::to_float(digits.trim(), count) || count * unit < 1 ||
        count * unit > 0x1p60)
      return ("'" + value + "' is not a size such as 470000, 1.5MB or 256KiB")
          .str();
    bytes = count * unit;
    return "";
  });
}

FlagParser litefit::storeMicroseconds(std::optional<double> &time) {
  return parseText([&](StringRef value) -> std::string {
    StringRef digits = value.trim();
    double count, unit = 1e3;
    if (digits.consume_back_insensitive("us") || digits.consume_back("µs"))
      unit = 1;
    else if (!digits.consume_back_insensitive("ms") &&
             digits.consume_back_insensitive("s"))
      unit = 1e6;
    if (!llvm::to_float(digits.trim(), count) || !(count > 0) ||
        !std::isfinite(count * unit))
      return ("'" + value + "' is not a time such as 2.5ms or 800us").str();
    time = count * unit;
    return "";
  });
}

FlagParser litefit::parseChoice(llvm::ArrayRef<llvm::StringLiteral> choices,
                                std::function<void(size_t)> store) {
  std::vector<std::string> words(choices.begin(), choices.end());
  return [=](CLI::App &app, const std::string &names) {
    return app.add_option(names)
        ->transform(expect("one of " + llvm::join(words, ", "),
                           CLI::IsMember(words, CLI::ignore_case)))
        ->each([=](const std::string &word) {
          store(llvm::find(words, word) - words.begin());
        });
  };
}

FlagParser litefit::parseChoices(llvm::ArrayRef<llvm::StringLiteral> choices,
                                 std::function<void(size_t)> store) {
  return [parse = parseChoice(choices, store)](CLI::App &app,
                                               const std::string &names) {
    return parse(app, names)->delimiter(',');
  };
}

FlagParser litefit::noteGiven(bool &isGiven, FlagParser parse) {
  return [&isGiven, parse](CLI::App &app, const std::string &names) {
    return parse(app, names)->each([&isGiven](const std::string &) {
      isGiven = true;
    });
  };
}
