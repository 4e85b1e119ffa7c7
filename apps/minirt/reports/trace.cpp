// The format counts in microseconds, and nests the slices of one track by their times.
#include "reports/trace.h"

#include <cmath>

#include "reports/json.h"
#include "reports/plan_report.h"

namespace minirt::cli {
namespace {

/// To the nanosecond. Any coarser rounding makes neighbours overlap, and Perfetto drops such slices.
double microseconds(double milliseconds) { return std::round(1e6 * milliseconds) / 1e3; }

Json slice(const std::string& name, const char* category, double start_milliseconds, double milliseconds,
           const Json& details) {
  return {{"name", name},
          {"cat", category},
          {"ph", "X"},
          {"ts", microseconds(start_milliseconds)},
          {"dur", microseconds(milliseconds)},
          {"pid", 1},
          {"tid", 1},
          {"args", details}};
}

}  // namespace

std::string trace_text(const std::string& title, const std::vector<ProfiledRun>& runs) {
  Json events = Json::array();
  events.push_back({{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", Json::object({{"name", title}})}});
  for (const ProfiledRun& run : runs) {
    const Json memory = Json::object({{"arena_bytes", run.plan.arena_bytes}});
    events.push_back(slice("run", "run", run.start_milliseconds, run.milliseconds, memory));
    for (const PlanStep& step : run.plan.steps) {
      events.push_back(slice(step.operation, "step", run.start_milliseconds + step.start_milliseconds,
                             step.milliseconds, step_json(step, true)));
    }
  }
  return json_line({{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}});
}

}  // namespace minirt::cli
