// A plan as a table, and as JSON.
#include "reports/plan_report.h"

#include <algorithm>
#include <vector>

#include "tensors/tensors.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// The work of several steps.
struct Total {
  std::string kernel;
  std::size_t steps = 0;
  double flops = 0;
  double bytes = 0;
  double milliseconds = 0;

  void add(const PlanStep& step) {
    ++steps;
    flops += step.flops;
    bytes += step.bytes;
    milliseconds += step.milliseconds;
  }
};

const char* device_name(Device device) { return device == Device::Cuda ? "cuda" : "cpu"; }

double gflops(double flops, double milliseconds) { return milliseconds > 0 ? flops / milliseconds / 1e6 : 0; }

/// `cells`, after the time, the share of `whole` and the speed.
std::vector<std::string> after_timing(double flops, double milliseconds, const Total& whole,
                                      std::vector<std::string> cells) {
  const double share = whole.milliseconds > 0 ? 100 * milliseconds / whole.milliseconds : 0;
  cells.insert(cells.begin(), {format("%.3f", milliseconds), format("%.1f", share),
                               flops > 0 ? format("%.1f", gflops(flops, milliseconds)) : "-"});
  return cells;
}

/// "float16", or "float16>float32" for a step that writes another type than it reads.
std::string types_text(const PlanStep& step) {
  const bool changes = step.input_dtype != step.output_dtype && step.input_dtype != DType::Undefined;
  return (changes ? std::string(dtype_name(step.input_dtype)) + ">" : "") + dtype_name(step.output_dtype);
}

std::string bytes_text(double bytes) { return bytes > 0 ? describe_bytes(bytes) : "-"; }

std::string steps_table(const Plan& plan, bool timed, const Total& whole) {
  Table table(timed ? "rrrlllllrl" : "lllllrl");
  std::vector<std::string> heading{"operation", "kernel", "device", "type", "output", "bytes", "node"};
  if (timed) heading.insert(heading.begin(), {"ms", "%", "GFLOP/s"});
  table.add(heading);
  for (const PlanStep& step : plan.steps) {
    const std::vector<std::string> cells{step.operation,
                                         step.kernel,
                                         device_name(step.device),
                                         types_text(step),
                                         format_shape(step.output_shape),
                                         bytes_text(step.bytes),
                                         step.node};
    table.add(timed ? after_timing(step.flops, step.milliseconds, whole, cells) : cells);
  }
  return table.text("  ");
}

std::string kernels_table(const Plan& plan, const Total& whole) {
  std::vector<Total> totals;
  for (const PlanStep& step : plan.steps) {
    const auto found = std::ranges::find(totals, step.kernel, &Total::kernel);
    (found == totals.end() ? totals.emplace_back(Total{.kernel = step.kernel}) : *found).add(step);
  }
  std::ranges::sort(totals, std::ranges::greater(), &Total::milliseconds);
  Table table("rrrrl");
  table.add({"ms", "%", "GFLOP/s", "steps", "kernel"});
  for (const Total& total : totals) {
    table.add(after_timing(total.flops, total.milliseconds, whole, {std::to_string(total.steps), total.kernel}));
  }
  return table.text("  ");
}

}  // namespace

std::string plan_text(const Plan& plan, bool timed) {
  Total whole;
  for (const PlanStep& step : plan.steps) whole.add(step);
  std::string text =
      format("plan: %s, %.4g MFLOP, %s moved, an arena of %s", counted(whole.steps, "step").c_str(), whole.flops / 1e6,
             describe_bytes(whole.bytes).c_str(), describe_bytes(plan.arena_bytes).c_str());
  if (plan.device_arena_bytes > 0) text += " and one of " + describe_bytes(plan.device_arena_bytes) + " on the GPU";
  text.append("\n").append(steps_table(plan, timed, whole));
  if (timed) text.append("\nby kernel:\n").append(kernels_table(plan, whole));
  return text;
}

Json step_json(const PlanStep& step, bool timed) {
  Json json{{"node", step.node},
            {"operation", step.operation},
            {"kernel", step.kernel},
            {"device", device_name(step.device)},
            {"type", dtype_name(step.output_dtype)},
            {"input_type", dtype_name(step.input_dtype)},
            {"output_shape", step.output_shape},
            {"flops", step.flops},
            {"bytes", step.bytes}};
  if (timed) {
    json["ms"] = step.milliseconds;
    json["gflops"] = gflops(step.flops, step.milliseconds);
  }
  return json;
}

Json plan_json(const Plan& plan, bool timed) {
  Json steps = Json::array();
  for (const PlanStep& step : plan.steps) steps.push_back(step_json(step, timed));
  return {
      {"arena_bytes", plan.arena_bytes}, {"device_arena_bytes", plan.device_arena_bytes}, {"steps", std::move(steps)}};
}

}  // namespace minirt::cli
