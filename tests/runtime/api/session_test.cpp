// Model, Session and Tensor as an application uses them.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/threads/float_mode.h"
#include "ir/failure.h"
#include "onnx/export.h"
#include "support/forked.h"
#include "support/run.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

constexpr std::string_view kAffine = R"(
  input x: float32[?,2]
  input gain: float32[2] = {2, 3}
  scaled = Mul(x, gain); shifted = Add(scaled, float32[]{1}); y = Sqrt(shifted)
  output y
)";

Tensor floats(const Shape& shape, const std::vector<float>& values) { return *Tensor::copy_of(shape, values); }

std::vector<float> values_of(const Tensor& tensor) {
  return {tensor.data<float>(), tensor.data<float>() + tensor.size()};
}

void check_error(const Status& status, ErrorCode code, std::string_view words) {
  REQUIRE_FALSE(status.ok());
  INFO(status.error().message);
  CHECK(status.error().code == code);
  CHECK(status.error().message.find(words) != std::string::npos);
}

Status try_load(std::string_view graph, const ModelOptions& options = {}) {
  try {
    load(graph, options);
    return {};
  } catch (const ir::Failure& failure) {
    return failure.error();
  }
}

TEST_CASE("tensors check what they are made from") {
  std::array<float, 2> memory{1, 2};
  CHECK(Tensor::borrow(DType::Float32, {2}, memory.data())->data<float>() == memory.data());
  CHECK(Tensor::borrow(DType::Float32, {2}, memory.data())->clone()->data<float>() != memory.data());
  CHECK(floats({1}, {1}).data<int>() == nullptr);
  check_error(Tensor::copy_of({3}, std::vector<float>{1, 2}), ErrorCode::InvalidArgument, "2 values");
  check_error(Tensor::zeros(DType::Float32, {-1}), ErrorCode::InvalidArgument, "[-1]");
  check_error(Tensor::zeros(DType::Undefined, {1}), ErrorCode::InvalidArgument, "undefined");
  check_error(Tensor::borrow(DType::Float32, {1}, nullptr), ErrorCode::InvalidArgument, "null");
  check_error(Tensor::borrow(DType::Float32, {1}, reinterpret_cast<char*>(memory.data()) + 1),
              ErrorCode::InvalidArgument, "aligned");
}

TEST_CASE("a model describes its inputs and outputs") {
  const Model model = load(kAffine);
  REQUIRE(model.inputs().size() == 2);
  CHECK(model.inputs()[0].shape == Shape{-1, 2});
  CHECK(model.inputs()[1].has_default);
  CHECK(model.outputs().at(0).dtype == DType::Float32);
  CHECK(load(kAffine, {.input_shapes = {{"x", {5, 2}}}}).outputs().at(0).shape == Shape{5, 2});
}

TEST_CASE("a default is used until it is fed, and again once it is taken back") {
  Session session = *Session::create(load(kAffine));
  CHECK(values_of(session.run({floats({1, 2}, {4, 1})})->at(0)) == std::vector<float>{3, 2});
  REQUIRE(session.set_input("gain", floats({2}, {6, 0})).ok());
  CHECK(values_of(session.run({floats({1, 2}, {4, 1})})->at(0)) == std::vector<float>{5, 1});
  REQUIRE(session.set_input("gain", Tensor()).ok());
  CHECK(values_of(session.run({floats({1, 2}, {4, 1})})->at(0)) == std::vector<float>{3, 2});
}

TEST_CASE("any tensor can be an output, even ahead of a missing operator") {
  const Model model = load("input x: float32[1]; a = Neg(x); y = Mystery(a); output y", {.outputs = {"a"}});
  CHECK(run(model, {parse_tensor("float32[1]{2}")}).at(0).to_double() == -2);
  check_error(try_load(kAffine, {.outputs = {"ghost"}}), ErrorCode::InvalidArgument, "no tensor 'ghost'");
}

TEST_CASE("wrong inputs are refused by name") {
  Session session = *Session::create(load(kAffine));
  check_error(session.run(), ErrorCode::InvalidArgument, "input 'x' was not given");
  check_error(session.set_input("z", floats({1}, {1})), ErrorCode::InvalidArgument, "the model has 'x'");
  check_error(session.set_input(2, floats({1}, {1})), ErrorCode::InvalidArgument, "no input 2");
  check_error(session.set_input("x", floats({2, 1}, {1, 2})), ErrorCode::InvalidArgument,
              "must be float32[?,2], but is float32[2,1]");
  check_error(session.set_input("x", *Tensor::zeros(DType::Int64, {1, 2})), ErrorCode::InvalidArgument, "int64[1,2]");
  check_error(session.run({}), ErrorCode::InvalidArgument, "takes 1 inputs");
  check_error(session.plan(), ErrorCode::InvalidArgument, "no plan");
}

TEST_CASE("a run that is refused for its inputs leaves no results of an earlier one") {
  Session session = *Session::create(load(kAffine));
  REQUIRE(session.run({floats({1, 2}, {4, 1})}).ok());
  REQUIRE(session.run(session.outputs()).ok());
  check_error(session.run({floats({2}, {4, 1})}), ErrorCode::InvalidArgument, "must be float32[?,2]");
  CHECK(session.outputs().empty());
  check_error(session.plan(), ErrorCode::InvalidArgument, "no plan");
}

TEST_CASE("one message lists every missing operator") {
  const Status status = try_load(R"(
    opset 17; opset 1 acme
    input x: float32[1]
    a = Mystery(x); b = Mystery(a); c = Plugin(b, name="Riddle", info="")
    input k: bool[]
    y = If(k, then_branch={ t = acme.Enigma(c); output t }, else_branch={ output c }); output y)");
  for (const char* words : {"3 operators", "Mystery (domain ai.onnx, opset 17) in node 'a' and 1 more",
                            "Plugin 'Riddle'", "Enigma (domain acme, opset 1)", "--plugin"}) {
    check_error(status, ErrorCode::Unsupported, words);
  }
}

TEST_CASE("a newer opset is refused unless it is allowed, and then logged") {
  const std::string_view graph = "opset 99; input x: float32[1]; y = Relu(x); output y";
  check_error(try_load(graph), ErrorCode::Unsupported, "--allow-newer-opset");
  std::string warnings;
  const auto log = [&](LogLevel level, const std::string& message) {
    warnings += level == LogLevel::Warning ? message : "";
  };
  CHECK(try_load(graph, {.allow_newer_opset = true, .log = log}).ok());
  CHECK(warnings == "opset 99 is read as opset 29");
}

TEST_CASE("an output that is kept survives later runs and its Session") {
  std::vector<Tensor> kept;
  {
    Session session = *Session::create(load("input x: float32[1]; y = Neg(x); output y"));
    for (const float x : {1.0F, 2.0F, 3.0F, 4.0F}) kept.push_back(session.run({floats({1}, {x})})->at(0));
  }
  for (int i = 0; i < 4; ++i) CHECK(*kept[i].data<float>() == -1 - i);
}

TEST_CASE("the caller's buffers are read and written in place") {
  std::array<float, 2> x{4, 1};
  std::array<float, 2> y{};
  Session session = *Session::create(load(kAffine));
  REQUIRE(session.set_input("x", *Tensor::borrow(DType::Float32, {1, 2}, x.data())).ok());
  REQUIRE(session.bind_output("y", *Tensor::borrow(DType::Float32, {1, 2}, y.data())).ok());
  x[0] = 12;
  REQUIRE(session.run().ok());
  CHECK(y == std::array<float, 2>{5, 2});
  CHECK(session.plan()->steps.back().operation.ends_with("Sqrt"));
  check_error(session.run({floats({2, 2}, {1, 1, 1, 1})}), ErrorCode::InvalidArgument,
              "the tensor bound to it is float32[1,2]");
  CHECK(session.outputs().empty());
}

TEST_CASE("the caller's arena holds the intermediate tensors") {
  alignas(Allocator::kAlignment) std::array<float, 64> arena{};
  Session session =
      *Session::create(load(kAffine, {.optimize = false}), {.arena = arena.data(), .arena_bytes = sizeof arena});
  REQUIRE(session.run({floats({1, 2}, {4, 1})}).ok());
  CHECK(std::ranges::count(arena, 9.0F) == 1);
  CHECK(session.plan()->arena_bytes <= sizeof arena);
  check_error(session.run({*Tensor::zeros(DType::Float32, {100, 2})}), ErrorCode::OutOfMemory,
              "the supplied arena has 256 bytes");
  check_error(Session::create(load(kAffine), {.arena = &arena[1], .arena_bytes = 64}), ErrorCode::InvalidArgument,
              "aligned");
}

TEST_CASE("a forked child that frees a Model leaves its parent's unfinished cache alone") {
  const ScratchFolder folder;
  const std::string bytes = onnx::export_bytes(
      parse_model("input x: float32[1,64]; const w: float32[64,64] = random; y = MatMul(x, w); output y"));
  std::optional<Model> model =
      *Model::load_from_memory(bytes.data(), bytes.size(), {.cache_folder = folder.path().c_str()});
  REQUIRE_FALSE(folder.listing().empty());
  CHECK(holds_in_child([&] {
    model.reset();
    return !folder.listing().empty();
  }));
  run(*model, random_inputs(*model));
  CHECK(folder.listing().ends_with(".weights"));
}

TEST_CASE("products flush denormals, other nodes do not, and the caller's mode stays") {
  const Model model = load(R"(
    input x: float32[1,1]
    s = Mul(x, float32[]{1e-40}); p = MatMul(x, float32[1,1]{1e-40}); output s, p)");
  const Tensors outputs = run(model, {parse_tensor("float32[1,1]{2}")});
  CHECK(outputs[1].to_double() == 0);
  CHECK(outputs[0].to_double() > 0);
  CHECK(runtime::with_denormals_flushed(runtime::float_mode(), false) == runtime::float_mode());
}

TEST_CASE("a profile names each step's node, kernel and work") {
  Session session = *Session::create(
      load("input x: float32[4,8]; const w: float32[8,3] = random; p = MatMul(x, w); y = Relu(p); output y"),
      {.profile = true});
  REQUIRE(session.run({*Tensor::zeros(DType::Float32, {4, 8})}).ok());
  const PlanStep step = session.plan()->steps.at(0);
  CHECK(step.node == "p");
  CHECK(step.operation == "MatMul+Relu");
  CHECK(step.kernel.ends_with(instruction_sets().front()));
  CHECK(step.output_shape == Shape{4, 3});
  CHECK(step.flops == 2 * 4 * 8 * 3);
  CHECK(step.milliseconds > 0);
}

}  // namespace
}  // namespace minirt::test
