// Matches a command's arguments to the options that it declared.
#pragma once

#include <string>
#include <vector>

#include "arguments/options.h"

namespace minirt::cli {

/// Fills the options' targets and returns true; or prints the help, if that was asked for, and returns false.
bool parse_arguments(const std::string& program, const std::string& summary, const Options& options,
                     const std::vector<std::string>& arguments);

}  // namespace minirt::cli
