// From flags to ModelOptions and SessionOptions.
#include "arguments/runtime_flags.h"

#include <algorithm>

#include "minirt/library.hpp"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kMostDevices = 1024;

void take_device(const std::string& given, ModelOptions& model) {
  const std::int64_t index = given.starts_with("cuda:") ? parse_integer(given.substr(5)).value_or(-1) : -1;
  const bool names_a_gpu = index >= 0 && index < kMostDevices;
  if (given != "cpu" && given != "cuda" && !names_a_gpu) {
    fail_usage("--device takes cpu, cuda or cuda:N, not " + in_quotes(given));
  }
  model.device = given == "cpu" ? Device::Cpu : Device::Cuda;
  model.device_index = names_a_gpu ? static_cast<int>(index) : 0;
}

void take_precision(const std::string& given, ModelOptions& model) {
  if (given != "fp32" && given != "fp16") fail_usage("--precision takes fp32 or fp16, not " + in_quotes(given));
  model.precision = given == "fp16" ? Precision::Float16 : Precision::Float32;
}

void take_provider(const std::string& given, ModelOptions& model) {
  if (given != "builtin" && given != "dnnl") fail_usage("--provider takes builtin or dnnl, not " + in_quotes(given));
  model.provider = given == "dnnl" ? Provider::Dnnl : Provider::Builtin;
}

void take_memory_limit(const std::string& given, ModelOptions& model) {
  constexpr std::size_t kMegabyte = 1'000'000;
  const auto megabytes = parse_integer(given).value_or(0);
  if (megabytes <= 0 || __builtin_mul_overflow(megabytes, kMegabyte, &model.memory_limit)) {
    fail_usage("--memory-limit takes a positive whole number of megabytes, not " + in_quotes(given));
  }
}

void take_carry(const std::string& given, SessionRecipe& session) {
  if (given.find('=') == std::string::npos) fail_usage("--carry takes OUTPUT=INPUT, not " + in_quotes(given));
  session.carries.push_back(given);
}

NamedShape parse_shape(const std::string& given) {
  const auto refuse = [&] {
    fail_usage("--shape takes a name and sizes, as in image=1x3x224x224, not " + in_quotes(given));
  };
  const std::size_t equals = given.rfind('=');
  if (equals == std::string::npos || equals == 0) refuse();
  std::string dims = given.substr(equals + 1);
  std::ranges::replace(dims, ',', 'x');
  NamedShape named{.name = given.substr(0, equals)};
  for (const std::string& dim : split(dims, 'x')) {
    named.shape.push_back(parse_integer(dim).value_or(-1));
    if (named.shape.back() < 0) refuse();
  }
  return named;
}

}  // namespace

void RuntimeFlags::declare(Options& options) {
  options.heading("How the model runs");
  options.integer("--threads", session.options.threads, 0, kMostThreads,
                  "Threads that share a run (default: one a fast core)");
  options.value("--device", "cpu|cuda[:N]", "Where it runs (default: cpu)",
                [this](const std::string& given) { take_device(given, model); });
  options.value("--precision", "fp32|fp16", "That of the heavy layers, on a GPU or Arm (default: fp32)",
                [this](const std::string& given) { take_precision(given, model); });
  options.comma_list("--keep-fp32", "NODE,NODE", model.keep_fp32, "Nodes that stay in float32 under fp16");
  options.flag("--no-fallback", model.allow_fallback, "Refuse a node that the GPU would leave to the CPU", false);
  options.value("--provider", "builtin|dnnl", "Whose kernels run Conv, Gemm and MatMul on the CPU (default: builtin)",
                [this](const std::string& given) { take_provider(given, model); });
  options.text("--isa", "NAME", model.isa, "Force an instruction set: " + join(instruction_sets(), ", "));
  options.flag("--no-optimize", model.optimize, "Run the graph as written", false);
  options.comma_list("--skip", "A,B", model.skipped_passes, "Leave out these load-time passes");
  options.flag("--no-winograd", model.allow_winograd, "Compute every convolution directly", false);
  options
      .value("--shape", "NAME=DIMS", "Fix an input's shape, as in image=1x3x224x224",
             [this](const std::string& given) { model.input_shapes.push_back(parse_shape(given)); })
      .repeatable();
  options
      .value("--carry", "OUTPUT=INPUT", "Feed an output to that input of the next run",
             [this](const std::string& given) { take_carry(given, session); })
      .repeatable();
  options.value("--memory-limit", "MB", "The most that the model's tensors may take (default: all memory)",
                [this](const std::string& given) { take_memory_limit(given, model); });
  options.value("--cache", "FOLDER", "Keep packed weights there, for later starts to map",
                [this](const std::string& given) {
                  if (given.empty()) fail_usage("--cache takes a folder, not an empty name");
                  cache_folder = given;
                  model.cache_folder = cache_folder.c_str();
                });
  declare_operator_flags(options);
  options.flag("-v,--verbose", verbose, "Say what loading does");

  model.log = [this](LogLevel level, const std::string& message) {
    if (verbose || level == LogLevel::Warning) report(level == LogLevel::Warning ? "warning" : "note", message);
  };
}

void RuntimeFlags::declare_operator_flags(Options& options) {
  options.list("--plugin", "LIBRARY", model.plugins, "Load custom operators from a shared library");
  options.flag("--allow-newer-opset", model.allow_newer_opset, "Try a model whose opset is newer than this build");
}

}  // namespace minirt::cli
