// minirt bench
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <numeric>

#include "command.h"
#include "support/inputs.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/plan_report.h"
#include "support/runtime_flags.h"
#include "support/table.h"
#include "support/text.h"

namespace minirt::cli {
namespace {

constexpr int kMostRuns = 10'000'000;
constexpr std::size_t kMostProfiledRuns = 100;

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

std::vector<double> timed_runs(Session& session, const Budget& budget) {
  std::vector<double> times;
  double spent = 0;
  while (times.size() < budget.least || (spent < budget.milliseconds && times.size() < budget.most)) {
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
  const std::string status = path_exists("/proc/self/status") ? read_text_file("/proc/self/status") : "";
  const std::size_t at = status.find(kField);
  return at == std::string::npos ? 0 : 1024 * std::strtod(status.c_str() + at + kField.size(), nullptr);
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
  table.add({"peak memory", format_bytes(measured.peak_bytes)});
  return table.text();
}

Json::Members summary_json(const Measurement& measured) {
  const std::vector<double>& times = measured.times;
  return {{"load_ms", measured.load_ms},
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
    declare_model_and_inputs(options, model_path_, inputs_);
    options.integer("--runs", runs_, 1, kMostRuns, "Timed runs (default: as many as take a second)");
    options.flag("--profile", profile_, "Also give each node's time, kernel and GFLOP/s");
    options.flag("--json", json_, "Print one JSON object");
    flags_.declare(options);
    options.example("minirt bench model.onnx --threads 1");
    options.example("minirt bench model.onnx --shape image=1x3x224x224 --profile");
  }

  int run() override {
    const Stopwatch loading;
    const Model model = unwrap(Model::load(model_path_, flags_.model));
    const double load_ms = loading.milliseconds();
    Feeds feeds = read_inputs(model, inputs_);
    adapt_inputs(model, feeds);
    make_up_inputs(model, feeds);

    Measurement measured = measure(model, feeds);
    measured.load_ms = load_ms;
    const Plan plan = profile_ ? profile(model, feeds, std::min(measured.times.size(), kMostProfiledRuns)) : Plan{};
    if (json_) {
      Json::Members members = summary_json(measured);
      members.emplace(members.begin(), "model", model_path_);
      if (profile_) members.emplace_back("profile", plan_json(plan, true));
      print(Json::object(members).text() + "\n");
    } else {
      print((profile_ ? plan_text(plan, true) + "\n" : "") + summary_text(measured));
    }
    return kSuccess;
  }

 private:
  Measurement measure(const Model& model, const Feeds& feeds) const {
    Session session = unwrap(Session::create(model, flags_.session));
    feed(session, feeds);
    Measurement measured{.first_run_ms = timed_run(session)};
    timed_runs(session, kWarmUp);
    measured.times = timed_runs(session, runs_ > 0 ? Budget{.least = static_cast<std::size_t>(runs_)} : kDefaultRuns);
    measured.peak_bytes = peak_rss_bytes();
    return measured;
  }

  /// The plan with each step's median time. It has a Session of its own, since timing the steps slows a run.
  Plan profile(const Model& model, const Feeds& feeds, std::size_t runs) const {
    SessionOptions options = flags_.session;
    options.profile = true;
    Session session = unwrap(Session::create(model, options));
    feed(session, feeds);
    check(session.run());
    Plan plan = unwrap(session.plan());
    std::vector<std::vector<double>> times(plan.steps.size());
    for (std::size_t run = 0; run < runs; ++run) {
      check(session.run());
      const Plan latest = unwrap(session.plan());
      if (latest.steps.size() != times.size()) continue;  // Random numbers may steer a model another way.
      for (std::size_t i = 0; i < times.size(); ++i) times[i].push_back(latest.steps[i].milliseconds);
    }
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (!times[i].empty()) plan.steps[i].milliseconds = quantile(times[i], 0.5);
    }
    return plan;
  }

  std::string model_path_;
  std::vector<std::string> inputs_;
  int runs_ = 0;
  bool profile_ = false;
  bool json_ = false;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace minirt::cli
