#include "fuzz/targets.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <span>
#include <stdexcept>

#include "api/files/npy.h"
#include "api/internals.h"
#include "compile/semantics.h"
#include "ir/function_ref.h"
#include "minirt/graph.hpp"
#include "minirt/minirt.hpp"
#include "onnx/export.h"
#include "onnx/import.h"
#include "passes/simplify.h"
#include "support/graph_text.h"

namespace minirt::fuzz {
namespace {

/// Small enough that whatever fits is also computed quickly.
constexpr std::size_t kMemoryLimit = std::size_t{1} << 20U;
/// A loop may be endless, and is cancelled after this.
constexpr std::chrono::milliseconds kLoopTime{30};

void expect(bool condition, const std::string& finding) {
  if (!condition) throw std::logic_error(finding);
}

void expect_no_defect(const Status& status) {
  if (!status) expect(status.error().code != ErrorCode::Internal, status.error().message);
}

/// Runs `body` under the memory limit, as an API function would.
void attempt(ir::FunctionRef<void()> body) {
  const auto budget = ir::make_memory_budget(nullptr, kMemoryLimit);
  const ir::MemoryScope scope(budget);
  expect_no_defect(guarded("", body));
}

template <typename T>
T unwrap(Result<T> result) {
  if (!result) throw ir::Failure(result.error());
  return *std::move(result);
}

/// Open dimensions get the length `open`.
ir::Tensor made_up(const ir::ValueType& type, std::int64_t open) {
  ir::Shape shape = type.shape.value_or(ir::Shape{open});
  std::ranges::replace(shape, ir::kUnknown, open);
  ir::Tensor tensor(type.dtype == DType::Undefined ? DType::Float32 : type.dtype, shape);
  ir::dispatch_all_types(tensor.dtype(), [&]<typename T>() {
    int next = 0;
    for (T& element : tensor.values<T>()) element = static_cast<T>(static_cast<float>(++next % 3));
  });
  return tensor;
}

/// Takes the defaults off the inputs, so that they reach the kernels as data.
std::vector<Tensor> take_inputs(ir::Graph& graph, std::int64_t open) {
  std::vector<Tensor> inputs;
  for (ir::Value* input : graph.inputs()) {
    inputs.push_back(Internals::to_public(input->initializer ? *input->initializer : made_up(input->type, open)));
    input->initializer.reset();
  }
  return inputs;
}

Status run_in_time(Session& session, const std::vector<Tensor>& inputs) {
  std::future<Status> run = std::async(std::launch::async, [&]() -> Status { return session.run(inputs); });
  while (run.wait_for(kLoopTime) == std::future_status::timeout) session.cancel();
  return run.get();
}

void load_and_run(ir::Model model, ModelOptions options) {
  const bool may_loop = !model.functions.empty() || std::ranges::any_of(model.graph->nodes(), [](const ir::Node& node) {
    return !node.subgraphs().empty();
  });
  const std::vector<Tensor> first = take_inputs(*model.graph, 3);
  const std::vector<Tensor> second = take_inputs(*model.graph, 0);
  options.memory_limit = kMemoryLimit;
  Session session = unwrap(Session::create(Internals::load(std::move(model), options, ""), {.threads = 1}));
  for (const std::vector<Tensor>* inputs : {&first, &second}) {
    expect_no_defect(may_loop ? run_in_time(session, *inputs) : session.run(*inputs));
  }
}

ir::Model import(std::string_view bytes) { return onnx::import_bytes(std::as_bytes(std::span(bytes))); }

/// With the operators that Graph::optimize() has. What it writes must be readable.
ir::Model simplified(ir::Model model) {
  passes::simplify(model, runtime::RegistrySemantics(runtime::Registry().without_private_operators()));
  const std::string bytes = onnx::export_bytes(model);
  try {
    return import(bytes);
  } catch (const ir::Failure& failure) {
    expect(failure.error().code == ErrorCode::OutOfMemory, failure.what());
    throw;
  }
}

void expect_round_trip(const ir::Tensor& tensor) {
  expect(runtime::parse_npy(runtime::serialize_npy(tensor)) == tensor, "an array changes when it is written and read");
}

}  // namespace

void try_model(std::string_view bytes) {
  attempt([&] {
    switch (bytes.size() % 4) {
      case 0:
        return load_and_run(import(bytes), {.isa = "reference", .optimize = false});
      case 1:
        return load_and_run(simplified(import(bytes)), {.optimize = false});
      default:
        return load_and_run(import(bytes), {});
    }
  });
}

void try_npy(std::string_view bytes) {
  attempt([&] { expect_round_trip(runtime::parse_npy(bytes)); });
}

void try_npz(std::string_view bytes) {
  attempt([&] { unwrap(read_tensors_from_memory(bytes.data(), bytes.size())); });
}

void try_plugin_info(std::string_view info) {
  static const ir::Model models[] = {
      test::parse_model(R"(input x: float32[1,2,3,3]; input offsets: float32[1,3,3,3]; input w: float32[1,2,1,1]
                           y = Plugin(x, offsets, w, name="DCNv2"); output y)"),
      test::parse_model(R"(input x: float32[1,2,3,3]; y = Plugin(x, name="Requant"); output y)")};
  const Result<std::vector<Attribute>> attributes = plugin_info_attributes(std::string(info));
  expect_no_defect(attributes);
  if (!attributes || attributes->empty()) return;
  for (const ir::Model& original : models) {
    ir::Model model = original.clone();
    model.graph->nodes().back().attributes.set({"info", info});
    attempt([&] { load_and_run(std::move(model), {.optimize = false}); });
  }
}

}  // namespace minirt::fuzz
