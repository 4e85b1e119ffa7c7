// The kinds of option, each as a check and an assignment.
#include "arguments/options.h"

#include <algorithm>
#include <utility>

#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {

using Option = Options::Option;

Option& Option::required() {
  is_required = true;
  return *this;
}

Option& Option::repeatable() {
  is_repeatable = true;
  return *this;
}

Option& Options::value(std::string names, std::string placeholder, std::string help, Take take) {
  options_.push_back(
      {Kind::Value, std::move(names), std::move(placeholder), std::move(help), std::move(take), heading_});
  return options_.back();
}

Option& Options::flag(std::string names, bool& target, std::string help, bool value) {
  Option& option = this->value(std::move(names), "", std::move(help),
                               [&target, value](const std::string& /*value*/) { target = value; });
  option.kind = Kind::Flag;
  return option;
}

Option& Options::text(std::string names, std::string placeholder, std::string& target, std::string help) {
  Take take = [&target, names](const std::string& given) {
    if (given.empty()) fail_usage(names + " is empty");
    target = given;
  };
  return value(std::move(names), std::move(placeholder), std::move(help), std::move(take));
}

Option& Options::list(std::string names, std::string placeholder, std::vector<std::string>& target, std::string help) {
  const auto take = [&target](const std::string& given) { target.push_back(given); };
  return value(std::move(names), std::move(placeholder), std::move(help), take).repeatable();
}

Option& Options::comma_list(std::string names, std::string placeholder, std::vector<std::string>& target,
                            std::string help) {
  const auto take = [&target](const std::string& given) {
    for (std::string& item : split(given, ',')) target.push_back(std::move(item));
  };
  return value(std::move(names), std::move(placeholder), std::move(help), take).repeatable();
}

Option& Options::choice(const std::string& names, const std::vector<std::string>& choices, std::string& target,
                        std::string help) {
  return value(names, join(choices, "|"), std::move(help), [=, &target](const std::string& given) {
    if (std::ranges::find(choices, given) == choices.end()) {
      fail_usage(names + " takes " + join(choices, " or ") + ", not " + in_quotes(given));
    }
    target = given;
  });
}

Option& Options::integer(const std::string& names, int& target, int least, int most, std::string help) {
  return value(names, "N", std::move(help), [=, &target](const std::string& given) {
    const auto number = parse_integer(given);
    if (!number || *number < least || *number > most) {
      fail_usage(names + format(" takes a whole number from %d to %d, not ", least, most) + in_quotes(given));
    }
    target = static_cast<int>(*number);
  });
}

Option& Options::real(const std::string& names, double& target, std::string help) {
  return value(names, "X", std::move(help), [=, &target](const std::string& given) {
    const auto number = parse_real(given);
    if (!number || *number < 0) fail_usage(names + " takes a number that is not negative, not " + in_quotes(given));
    target = *number;
  });
}

Option& Options::step(std::string name, std::string placeholder, std::vector<Step>& steps, std::string help) {
  Option& option = value(std::move(name), std::move(placeholder), std::move(help), nullptr);
  option.kind = Kind::Step;
  option.steps = &steps;
  return option;
}

void Options::heading(std::string title) { heading_ = std::move(title); }

void Options::example(std::string command_line) { examples_.push_back(std::move(command_line)); }

}  // namespace minirt::cli
