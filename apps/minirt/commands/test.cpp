// minirt test
#include <algorithm>
#include <cstdio>
#include <map>
#include <optional>
#include <set>

#include "arguments/runtime_flags.h"
#include "command.h"
#include "files/paths.h"
#include "inputs/inputs.h"
#include "minirt/tensor_file.hpp"
#include "tensors/tensors.h"
#include "terminal/progress.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// The paths of a folder's entries that are named `prefix`, a number and `suffix`, by that number.
std::map<std::int64_t, std::string> numbered(const std::string& folder, std::string_view prefix,
                                             std::string_view suffix) {
  std::map<std::int64_t, std::string> paths;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
    const auto number = parse_integer(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
    if (number && *number >= 0) paths[*number].append(folder).append("/").append(name);
  }
  return paths;
}

/// Arrays are adapted as `minirt run` does it, but the .pb files of a data set must fit as they are.
void run_on_files(Session& session, const Inputs& inputs, const std::string& folder, std::string_view extension) {
  InputArguments arguments{.adapts = extension != ".pb"};
  for (const auto& [number, path] : numbered(folder, "input_", extension)) arguments.files.push_back(path);
  const Feeds feeds = arguments.read(inputs);
  require_all_inputs(inputs, feeds);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_carried) check(session.set_input(i, Tensor()));
  }
  feed(session, feeds);
  check(session.run());
}

std::string describe_value(const Feed& value) {
  if (value.sequence) return "a sequence of " + counted(value.sequence->size(), "tensor");
  return value.is_tensor() ? "a tensor" : "no value";
}

std::optional<std::string> value_difference(const Feed& got, const Feed& expected, double tolerance) {
  if (describe_value(got) != describe_value(expected)) {
    return describe_value(got) + ", expected " + describe_value(expected);
  }
  for (std::size_t i = 0; got.sequence && i < got.sequence->size(); ++i) {
    const auto problem = difference((*got.sequence)[i], (*expected.sequence)[i], tolerance);
    if (problem) return "tensor " + std::to_string(i) + " of the sequence: " + *problem;
  }
  return got.is_tensor() ? difference(got.tensor, expected.tensor, tolerance) : std::nullopt;
}

void check_outputs(const Session& session, const std::string& data_set, double tolerance) {
  const auto files = numbered(data_set, "output_", ".pb");
  if (files.empty()) fail(data_set + ": it has no output_0.pb");
  for (const auto& [number, path] : files) {
    if (number >= std::ssize(session.outputs())) fail(path + ": the model has no such output");
    const TensorInfo& info = session.model().outputs()[number];
    const Feed expected = is_plain_tensor(info) ? Feed{unwrap(read_tensor(path))} : read_container(path, info);
    const auto problem = value_difference(result_of(session, number), expected, tolerance);
    if (problem) fail(path + ": " + *problem);
  }
}

/// Paths inside a case are shown from its folder, whose name must not supply the words that a refusal needs.
std::string relative_to(const std::string& folder, std::string message) {
  const std::string prefix = folder + "/";
  for (std::size_t at = 0; (at = message.find(prefix, at)) != std::string::npos;) message.erase(at, prefix.size());
  return message;
}

/// The message with which `action` fails, if it does.
template <typename Action>
std::optional<std::string> failure_of(const std::string& folder, const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Failure& failure) {
    return relative_to(folder, failure.what());
  }
}

/// Each line is a case's name, or starts with one that is a single word and goes on with the reason. '#' starts a
/// comment.
std::set<std::string> read_case_names(const std::vector<std::string>& paths) {
  std::set<std::string> names;
  for (const std::string& path : paths) {
    for (const std::string& line : split(read_text_file(path), '\n')) {
      const std::string_view text = trimmed(line);
      names.emplace(text);
      names.emplace(text.substr(0, text.find_first_of(" \t:#")));
    }
  }
  return names;
}

class TestCommand : public Command {
 public:
  void declare(Options& options) override {
    options.list("FOLDER", "", folders_, "Searched for cases: folders with model.onnx and test_data_set_N").required();
    options.real("--tolerance", tolerance_, "For cases without tolerance.txt (default: 1e-4 of the largest value)");
    options.list("--known-failures", "FILE", known_lists_, "Cases that may fail: one name a line, then the reason");
    flags_.declare(options);
    options.example("minirt test tests/cases/core");
    options.example("minirt test /usr/share/libonnx-testdata/data/node --known-failures known.txt");
  }

  int run() override {
    const std::set<std::string> known = read_case_names(known_lists_);
    std::size_t passed = 0;
    std::size_t failed = 0;
    std::size_t excused = 0;
    const std::vector<std::string> cases = find_cases();
    for (const std::string& folder : cases) {
      set_progress("case", passed + failed + excused + 1, cases.size());
      const std::string name = base_name(folder);
      const std::optional<std::string> problem = failure_of(folder, [&] { check_case(folder); });
      if (!problem) {
        ++passed;
        if (known.contains(name)) report("note", name + " passes, though it is listed as a known failure");
      } else if (known.contains(name)) {
        ++excused;
      } else {
        ++failed;
        print("FAIL " + printable(name + ": " + join(split(*problem, '\n'), " ")) + "\n");
        std::fflush(stdout);
      }
    }
    print(format("%zu passed, %zu failed", passed, failed));
    print(excused > 0 ? ", " + counted(excused, "known failure") + "\n" : "\n");
    return failed == 0 ? kSuccess : kFailed;
  }

 private:
  std::vector<std::string> find_cases() const {
    std::vector<std::string> cases;
    for (const std::string& root : folders_) {
      const std::vector<std::string> found = folders_holding(root, "model.onnx");
      if (found.empty()) fail(root + ": no folder in it holds a model.onnx");
      cases.insert(cases.end(), found.begin(), found.end());
    }
    return cases;
  }

  Session open_case(const std::string& folder) const {
    return flags_.session.open(unwrap(Model::load(folder + "/model.onnx", flags_.model)));
  }

  void check_case(const std::string& folder) const {
    if (flags_.verbose) report("note", "testing " + folder);
    if (path_exists(folder + "/error.txt")) {
      check_refusal(folder);
    } else {
      check_data_sets(folder);
    }
  }

  void check_refusal(const std::string& folder) const {
    const std::optional<std::string> message = failure_of(folder, [&] {
      Session session = open_case(folder);
      run_on_files(session, flags_.session.inputs_of(session.model()), folder, ".npy");
    });
    if (!message) fail("it ran, but should have been refused");

    constexpr std::string_view kMarker = "words:";
    std::string expected = read_text_file(folder + "/error.txt");
    const std::size_t marker = expected.rfind(kMarker);
    expected.erase(0, marker == std::string::npos ? 0 : marker + kMarker.size());
    std::ranges::replace_if(expected, [](unsigned char letter) { return letter < ' '; }, ' ');
    for (const std::string& word : split(expected, ' ')) {
      if (lower_case(*message).find(lower_case(word)) == std::string::npos) {
        fail("the message lacks " + in_quotes(word) + ": " + *message);
      }
    }
  }

  /// Goes through them twice on one Session, so that stale plans and reused memory show. What is carried goes from
  /// each to the next.
  void check_data_sets(const std::string& folder) const {
    const double tolerance = tolerance_of(folder);
    const auto data_sets = numbered(folder, "test_data_set_", "");
    if (data_sets.empty()) fail("it has no test_data_set_0 folder");
    Session session = open_case(folder);
    const Inputs inputs = flags_.session.inputs_of(session.model());
    for (const char* round : {"", " (in the second round)"}) {
      for (std::size_t i = 0; i < inputs.size(); ++i) check(session.set_input(i, Tensor()));
      for (const auto& data_set : data_sets) {
        const auto problem = failure_of(folder, [&] {
          run_on_files(session, inputs, data_set.second, ".pb");
          check_outputs(session, data_set.second, tolerance);
        });
        if (problem) fail(*problem + round);
      }
    }
  }

  double tolerance_of(const std::string& folder) const {
    const std::string path = folder + "/tolerance.txt";
    if (!path_exists(path)) return tolerance_;
    const double tolerance = parse_real(trimmed(read_text_file(path))).value_or(-1);
    if (tolerance < 0) fail(path + ": it must hold one number that is not negative");
    return tolerance;
  }

  std::vector<std::string> folders_;
  std::vector<std::string> known_lists_;
  double tolerance_ = kDefaultTolerance;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_test_command() { return std::make_unique<TestCommand>(); }

}  // namespace minirt::cli
