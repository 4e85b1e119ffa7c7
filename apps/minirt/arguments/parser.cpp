// The one file that uses CLI11.
#include "arguments/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

using Option = Options::Option;

/// Shows an option's placeholder, without CLI11's marks for counts.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(28); }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string placeholder = option->get_type_name();
    return placeholder.empty() ? "" : " " + placeholder;
  }
};

void add_option(CLI::App& app, const Option& declared) {
  const auto take_all = [&declared](const CLI::results_t& values) {
    if (declared.kind == Options::Kind::Step) fail_usage(declared.names + " is followed by a space, not by '='");
    for (const std::string& value : values) declared.take(value);
    return true;
  };
  const bool positional = !declared.names.starts_with('-');
  CLI::Option* option = declared.kind == Options::Kind::Flag
                            ? app.add_flag_callback(
                                  declared.names, [&declared] { declared.take(""); }, declared.help)
                            : app.add_option(declared.names, CLI::callback_t(take_all), declared.help);
  option->type_name(declared.placeholder)->required(declared.is_required)->group(declared.heading);
  if (declared.is_repeatable && positional) option->expected(1, -1)->allow_extra_args();
  // The last use of any other option wins, so that a script may append to a list of defaults.
  option->multi_option_policy(declared.is_repeatable ? CLI::MultiOptionPolicy::TakeAll
                                                     : CLI::MultiOptionPolicy::TakeLast);
}

/// Takes the steps out, since CLI11 would keep neither their order nor words such as -inf. Returns what is left.
std::vector<std::string> extract_steps(const Options& options, const std::vector<std::string>& arguments) {
  std::vector<std::string> rest;
  std::vector<Step>* open = nullptr;
  for (const std::string& word : arguments) {
    if (word.starts_with("--") || (word.size() == 2 && word[0] == '-' && !parse_integer(word))) open = nullptr;
    if (open != nullptr) {
      open->back().words.push_back(word);
      continue;
    }
    for (const Option& option : options.all()) {
      if (option.kind == Options::Kind::Step && option.names == word) open = option.steps;
    }
    if (open != nullptr) {
      open->push_back({word, {}});
    } else {
      rest.push_back(word);
    }
  }
  return rest;
}

}  // namespace

bool parse_arguments(const std::string& program, const std::string& summary, const Options& options,
                     const std::vector<std::string>& arguments) {
  CLI::App app(summary + ".\n", program);
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "Show this help")->group("Options");
  for (const Option& option : options.all()) add_option(app, option);

  const std::vector<std::string> rest = extract_steps(options, arguments);
  try {
    app.parse(std::vector<std::string>(rest.rbegin(), rest.rend()));
    return true;
  } catch (const CLI::CallForHelp&) {
    print(app.help() + (options.examples().size() > 1 ? "Examples:\n  " : "Example:\n  ") +
          join(options.examples(), "\n  ") + "\n");
    return false;
  } catch (const CLI::ParseError& error) {
    fail_usage(error.what());
  }
}

}  // namespace minirt::cli
