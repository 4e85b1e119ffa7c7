// minirt bench
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <numeric>

#include "arguments/runtime_flags.h"
#include "command.h"
#include "files/paths.h"
#include "inputs/inputs.h"
#include "reports/json.h"
#include "reports/plan_report.h"
#include "reports/trace.h"
#include "terminal/progress.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

constexpr int kMostRuns = 10'000'000;
constexpr std::size_t kMostProfiledRuns = 100;
constexpr std::size_t kMostTracedRuns = 10;

/// Runs go on until there are `least` of them and they have taken `milliseconds`, or until there are `most`.
struct Budget {
  std::size_t least;
  std::size_t most;
  double milliseconds;
};
constexpr Budget kWarmUp{.least = 1, .most = 1000, .milliseconds = 50};
constexpr Budget kDefaultRuns{.least = 5, .most = 100'000, .milliseconds = 1000};

class Stopwatch {
 public:
  double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

double timed_run(Session& session) {
  const Stopwatch stopwatch;
  check(session.run());
  return stopwatch.milliseconds();
}

std::vector<double> timed_runs(Session& session, const Budget& budget, const char* activity) {
  std::vector<double> times;
  double spent = 0;
  while (times.size() < budget.least || (spent < budget.milliseconds && times.size() < budget.most)) {
    set_progress(activity, times.size() + 1, budget.milliseconds > 0 ? 0 : budget.least);
    spent += times.emplace_back(timed_run(session));
  }
  return times;
}

/// 0 gives the least, 0.5 the median and 1 the greatest.
double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double above = values[std::min(below + 1, values.size() - 1)];
  return values[below] + ((position - static_cast<double>(below)) * (above - values[below]));
}

/// getrusage() would also count what the parent process held before it started this one.
double peak_rss_bytes() {
  constexpr std::string_view kField = "VmHWM:";
  const std::string status = path_exists("/proc/self/status") ? read_file("/proc/self/status") : "";
  const std::size_t at = status.find(kField);
  return at == std::string::npos ? 0 : 1024 * std::strtod(status.c_str() + at + kField.size(), nullptr);
}

/// The first run's plan, with each step's median time.
Plan median_plan(const std::vector<ProfiledRun>& runs) {
  Plan plan = runs.front().plan;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    std::vector<double> times;
    for (const ProfiledRun& run : runs) {
      // Random numbers may steer a model another way.
      if (run.plan.steps.size() == plan.steps.size()) times.push_back(run.plan.steps[i].milliseconds);
    }
    plan.steps[i].milliseconds = quantile(times, 0.5);
  }
  return plan;
}

struct Measurement {
  double load_ms = 0;
  double first_run_ms = 0;
  std::vector<double> times;
  double peak_bytes = 0;
};

std::string summary_text(const Measurement& measured) {
  const std::vector<double>& times = measured.times;
  Table table("lrl");
  table.add({"load", format("%.3f ms", measured.load_ms)});
  table.add({"first run", format("%.3f ms", measured.first_run_ms), "with planning and weight packing"});
  table.add({"median", format("%.3f ms", quantile(times, 0.5)),
             format("of %s: fastest %.3f, 90%% within %.3f, slowest %.3f", counted(times.size(), "run").c_str(),
                    quantile(times, 0), quantile(times, 0.9), quantile(times, 1))});
  table.add({"peak memory", describe_bytes(measured.peak_bytes)});
  return table.text();
}

Json summary_json(const std::string& model_path, const Measurement& measured) {
  const std::vector<double>& times = measured.times;
  return {{"model", model_path},
          {"load_ms", measured.load_ms},
          {"first_run_ms", measured.first_run_ms},
          {"runs", times.size()},
          {"median_ms", quantile(times, 0.5)},
          {"mean_ms", std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size())},
          {"min_ms", quantile(times, 0)},
          {"p90_ms", quantile(times, 0.9)},
          {"max_ms", quantile(times, 1)},
          {"peak_rss_mb", measured.peak_bytes / 1e6}};
}

class BenchCommand : public Command {
 public:
  void declare(Options& options) override {
    options.integer("--runs", runs_, 1, kMostRuns, "Timed runs (default: as many as take a second)");
    options.flag("--profile", profile_, "Also give each node's time, kernel and GFLOP/s");
    options.text("--trace", "FILE", trace_path_, "Also write a timeline of some runs, as JSON that Perfetto opens");
    options.flag("--json", json_, "Print one JSON object");
    inputs_.declare(options);
    flags_.declare(options);
    options.example("minirt bench model.onnx --threads 1");
    options.example("minirt bench model.onnx --shape image=1x3x224x224 --profile");
  }

  int run() override {
    set_progress("loading");
    const Stopwatch loading;
    const Model model = unwrap(Model::load(inputs_.model_path, flags_.model));
    const double load_ms = loading.milliseconds();
    Measurement measured;
    const Feeds feeds = inputs_.read_or_make_up(flags_.session.inputs_of(model),
                                                [&](const Feeds& fed) { measured = measure(model, fed); });
    measured.load_ms = load_ms;
    Plan plan;
    if (profile_ || !trace_path_.empty()) {
      const std::size_t most = profile_ ? kMostProfiledRuns : kMostTracedRuns;
      std::vector<ProfiledRun> runs = profiled_runs(model, feeds, std::min(measured.times.size(), most));
      plan = median_plan(runs);
      runs.resize(std::min(runs.size(), kMostTracedRuns));
      if (!trace_path_.empty()) replace_file(trace_path_, trace_text(inputs_.model_path, runs));
    }
    if (json_) {
      Json summary = summary_json(inputs_.model_path, measured);
      if (profile_) summary["profile"] = plan_json(plan, true);
      print(json_line(summary));
    } else {
      print((profile_ ? plan_text(plan, true) + "\n" : "") + summary_text(measured));
    }
    return kSuccess;
  }

 private:
  Measurement measure(const Model& model, const Feeds& feeds) const {
    Session session = flags_.session.open(model);
    feed(session, feeds);
    set_progress("planning");
    Measurement measured{.first_run_ms = timed_run(session)};
    timed_runs(session, kWarmUp, "warm-up run");
    const Budget budget = runs_ > 0 ? Budget{.least = static_cast<std::size_t>(runs_)} : kDefaultRuns;
    measured.times = timed_runs(session, budget, "run");
    measured.peak_bytes = peak_rss_bytes();
    return measured;
  }

  /// They have a Session of their own, since timing the steps slows a run.
  std::vector<ProfiledRun> profiled_runs(const Model& model, const Feeds& feeds, std::size_t count) const {
    SessionRecipe profiled = flags_.session;
    profiled.options.profile = true;
    Session session = profiled.run_once(model, feeds);
    std::vector<ProfiledRun> runs(count);
    const Stopwatch timeline;
    for (std::size_t i = 0; i < count; ++i) {
      set_progress("profiled run", i + 1, count);
      runs[i].start_milliseconds = timeline.milliseconds();
      check(session.run());
      runs[i].milliseconds = timeline.milliseconds() - runs[i].start_milliseconds;
      runs[i].plan = unwrap(session.plan());
    }
    return runs;
  }

  InputArguments inputs_;
  int runs_ = 0;
  bool profile_ = false;
  std::string trace_path_;
  bool json_ = false;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace minirt::cli
