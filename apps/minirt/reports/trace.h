// A timeline of runs in Chrome's trace format, which Perfetto opens.
#pragma once

#include <string>
#include <vector>

#include "minirt/session.hpp"

namespace minirt::cli {

/// One run of a Session with SessionOptions::profile.
struct ProfiledRun {
  double start_milliseconds = 0;
  double milliseconds = 0;
  Plan plan;
};

/// A slice for each run, with one for each of its steps inside it.
std::string trace_text(const std::string& title, const std::vector<ProfiledRun>& runs);

}  // namespace minirt::cli
