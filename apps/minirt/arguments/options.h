// How a command declares its arguments. Only parser.cpp sees the library that parses them, which is slow to compile.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace minirt::cli {

/// One use of an option that was declared with Options::step().
struct Step {
  /// With its dashes: "--insert".
  std::string name;
  std::vector<std::string> words;
};

/// `names` is "--runs", "-v,--verbose", or for a positional argument a name without dashes: "MODEL". `placeholder`
/// stands for the value in the help. Targets keep their values unless the option is given, and must outlive the
/// parsing.
class Options {
 public:
  /// Is shown each value in turn, and may call fail_usage().
  using Take = std::function<void(const std::string& value)>;

  enum class Kind { Flag, Value, Step };

  struct Option {
    Kind kind;
    std::string names;
    std::string placeholder;
    std::string help;
    Take take;
    std::string heading;
    std::vector<Step>* steps = nullptr;
    bool is_required = false;
    bool is_repeatable = false;

    Option& required();
    Option& repeatable();
  };

  // The result of each of these is valid until the next declaration.

  /// Sets `target` to `value`.
  Option& flag(std::string names, bool& target, std::string help, bool value = true);
  Option& text(std::string names, std::string placeholder, std::string& target, std::string help);
  /// Repeatable, with one value each time.
  Option& list(std::string names, std::string placeholder, std::vector<std::string>& target, std::string help);
  /// Repeatable, with values between commas: --passes a,b.
  Option& comma_list(std::string names, std::string placeholder, std::vector<std::string>& target, std::string help);
  Option& choice(const std::string& names, const std::vector<std::string>& choices, std::string& target,
                 std::string help);
  /// From `least` to `most`.
  Option& integer(const std::string& names, int& target, int least, int most, std::string help);
  /// Finite and not negative.
  Option& real(const std::string& names, double& target, std::string help);
  Option& value(std::string names, std::string placeholder, std::string help, Take take);
  /// Takes all words up to the next option, negative numbers included. `steps` gets the uses of all such options in
  /// their order.
  Option& step(std::string name, std::string placeholder, std::vector<Step>& steps, std::string help);

  /// Puts the options that follow under a heading of the help.
  void heading(std::string title);
  /// A whole command line, for the end of the help.
  void example(std::string command_line);

  const std::vector<Option>& all() const { return options_; }
  const std::vector<std::string>& examples() const { return examples_; }

 private:
  std::vector<Option> options_;
  std::vector<std::string> examples_;
  std::string heading_ = "Options";
};

}  // namespace minirt::cli
