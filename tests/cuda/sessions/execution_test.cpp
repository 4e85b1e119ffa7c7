// How a model runs on the device: placement, transfers, replay, the caller's memory and streams, and failures.
#include <cstring>
#include <thread>

#include "api/internals.h"
#include "cuda/elementwise.h"
#include "minirt/plugin.h"
#include "small_network.h"

namespace minirt::test {
namespace {

using spy::counters;
using spy::pretence;

constexpr std::string_view kWithHostNode = R"(
  input x: float32[4,3,3]
  a = Relu(x)
  volume = Det(a)
  y = Sigmoid(volume)
  output y)";

TEST_CASE_FIXTURE(SpiedGpu, "loading for a device that is not there fails and says so") {
  int count = 0;
  REQUIRE(cudaGetDeviceCount(&count) == cudaSuccess);
  const Error error = failure_of([&] { load(kNetwork, {.device = Device::Cuda, .device_index = count}); });
  CHECK(error.code == ErrorCode::Device);
  CHECK(holds(error.message, ir::text("no CUDA device ", count)));
}

TEST_CASE_FIXTURE(SpiedGpu, "a second run moves only its input and its output, and replays one graph") {
  pretence.integrated = false;
  Session session = open_session(load(kNetwork, on_gpu()));
  check_run(session, kNetwork, image(6));
  CHECK(counters.launches > 0);
  CHECK(counters.captures == 1);

  counters = {};
  check_run(session, kNetwork, image(6, "random(-3, 1)"));
  CHECK(counters.launches == 0);
  CHECK(counters.captures == 0);
  CHECK(counters.allocations == 0);
  CHECK(counters.graph_launches == 1);
  CHECK(counters.bytes_uploaded == 8 * 6 * 6 * sizeof(float));
  CHECK(counters.bytes_downloaded == 16 * 6 * 6 * sizeof(float));
}

TEST_CASE_FIXTURE(SpiedGpu, "weights are uploaded once for all Sessions and shapes, and freed with the model") {
  pretence.integrated = false;
  {
    const Model model = load(kNetwork, on_gpu());
    run(model, image(6));
    counters = {};
    Session session = open_session(model);
    check_run(session, kNetwork, image(5));
    CHECK(counters.bytes_uploaded == 8 * 5 * 5 * sizeof(float));
  }
  CHECK(spy::device_bytes_in_use() == 0);
}

TEST_CASE_FIXTURE(SpiedGpu, "a graph is not replayed after the arena has moved") {
  pretence.keeps_freed_memory = true;
  Session session = open_session(load(kNetwork, on_gpu()));
  check_run(session, kNetwork, image(4));
  check_run(session, kNetwork, image(20));
  for (int turn = 0; turn < 2; ++turn) check_run(session, kNetwork, image(4));
  CHECK(spy::freed_memory_is_untouched());
  // At the first run, and once a shape comes twice in a row.
  CHECK(counters.captures == 2);
}

TEST_CASE_FIXTURE(SpiedGpu, "a node with no CUDA kernel runs on the CPU between transfers, or is refused") {
  Session session = open_session(load(kWithHostNode, {.device = Device::Cuda}));
  const Tensors inputs = random_inputs(session.model());
  check_run(session, kWithHostNode, inputs);
  const Plan plan = *session.plan();
  std::string places;
  for (const PlanStep& step : plan.steps) {
    const std::string place = step.operation + (step.device == Device::Cuda ? "@cuda " : " ");
    if (!places.ends_with(place)) places += place;
  }
  CHECK(places == "Upload Relu@cuda Copy@cuda Download Det Copy Upload Sigmoid@cuda Download ");

  const Error error = failure_of([&] { run(load(kWithHostNode, on_gpu()), inputs); });
  CHECK(error.code == ErrorCode::Unsupported);
  CHECK(holds(error.message, "'volume' (Det)"));
}

TEST_CASE_FIXTURE(SpiedGpu, "running out of device memory, at any point, leaves the Session usable") {
  int failures = 0;
  for (std::size_t limit = 0; limit < 16000; limit += 1000) {
    CAPTURE(limit);
    Session session = open_session(load(kNetwork, on_gpu()));
    pretence.memory = limit;
    const Error error = failure_of([&] { run(session, image(8)); });
    if (error.code == ErrorCode::OutOfMemory && holds(error.message, "device memory")) ++failures;
    CHECK(cudaGetLastError() == cudaSuccess);
    pretence = {};
    check_run(session, kNetwork, image(8));
  }
  CHECK(failures >= 12);
}

TEST_CASE_FIXTURE(SpiedGpu, "a shape that does not fit leaves those that did working") {
  Session session = open_session(load(kNetwork, on_gpu()));
  check_run(session, kNetwork, image(4));
  pretence.memory = spy::device_bytes_in_use();
  CHECK(failure_of([&] { run(session, image(40)); }).code == ErrorCode::OutOfMemory);
  check_run(session, kNetwork, image(4));
}

TEST_CASE_FIXTURE(SpiedGpu, "the caller's device tensors are used in place, and may change from run to run") {
  Session session = open_session(load(kNetwork, on_gpu()));
  const Tensors inputs[] = {image(6), image(6, "random(0, 2)")};
  const ir::Tensor blank = parse_tensor("float32[1,16,6,6]{0}");
  const DeviceTensor xs[] = {DeviceTensor(inputs[0].front()), DeviceTensor(inputs[1].front())};
  for (const int turn : {0, 1, 1, 0}) {
    const DeviceTensor y(blank);
    REQUIRE(session.set_input("x", xs[turn].borrowed()).ok());
    REQUIRE(session.bind_output("y", y.borrowed()).ok());
    REQUIRE(session.run().ok());
    CHECK(!holds(kernels_of(session), "load"));
    CHECK(difference(y.to_host(), expected_output(kNetwork, inputs[turn])) == "");
  }
}

TEST_CASE_FIXTURE(SpiedGpu, "a run on the caller's stream follows the work that is queued there") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  {
    Session session = open_session(load(kNetwork, on_gpu()), {.stream = stream});
    const ir::Tensor input = image(6).front();
    const DeviceTensor x(image(6, "{0}").front());
    void* pinned = nullptr;
    REQUIRE(cudaHostAlloc(&pinned, input.size_in_bytes(), cudaHostAllocDefault) == cudaSuccess);
    std::memcpy(pinned, input.bytes(), input.size_in_bytes());
    REQUIRE(session.run({x.borrowed()}).ok());

    REQUIRE(cudaMemcpyAsync(x.data(), pinned, input.size_in_bytes(), cudaMemcpyHostToDevice, stream) == cudaSuccess);
    REQUIRE(session.run().ok());
    CHECK(difference(Internals::to_ir(session.outputs().front()), expected_output(kNetwork, {input})) == "");
    // The caller's, and one for each capture.
    CHECK(counters.streams_created == 1 + counters.captures);
    CHECK(cudaFreeHost(pinned) == cudaSuccess);
  }
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE_FIXTURE(SpiedGpu, "the legacy stream, which cannot be captured, works too") {
  Session session = open_session(load(kNetwork, on_gpu()), {.stream = cudaStreamLegacy});
  check_run(session, kNetwork, image(4));
  CHECK(counters.graph_launches == 1);
}

TEST_CASE_FIXTURE(SpiedGpu, "an integrated GPU reads and writes mapped memory, with no copy engine") {
  pretence.integrated = true;
  Session session = open_session(load(kNetwork, on_gpu()));
  check_run(session, kNetwork, image(5));
  const std::size_t captured = counters.launches;
  check_run(session, kNetwork, image(5, "random(0, 2)"));
  CHECK(counters.bytes_uploaded + counters.bytes_downloaded == 0);
  // Counts of launches must mean the same on a Jetson as elsewhere.
  CHECK(counters.launches == captured);
}

TEST_CASE_FIXTURE(SpiedGpu, "tensors larger than the staging area arrive whole") {
  constexpr std::string_view kGraph = "input x: float32[2200004]; y = Neg(x); output y";
  ir::Tensor x(DType::Float32, {2200004});
  float next = 0;
  for (float& value : x.values<float>()) value = next++;
  const ir::Tensor expected = expected_output(kGraph, {x});
  for (const bool integrated : {false, true}) {
    pretence.integrated = integrated;
    CHECK((run(load(kGraph, on_gpu()), {x}).front() == expected));
  }
}

TEST_CASE_FIXTURE(SpiedGpu, "Sessions of one model run side by side") {
  const Model model = load(kNetwork, on_gpu());
  const Tensors inputs[] = {image(5), image(7)};
  Tensors outputs[2];
  {
    const std::jthread other([&] { outputs[0] = run(model, inputs[0]); });
    outputs[1] = run(model, inputs[1]);
  }
  for (int i = 0; i < 2; ++i) CHECK(difference(outputs[i].front(), expected_output(kNetwork, inputs[i])) == "");
}

TEST_CASE_FIXTURE(SpiedGpu, "a custom operator gets the stream, and may fail while that is being captured") {
  static bool broken = false;
  const minirt_operator pass_on{
      .abi_version = MINIRT_PLUGIN_ABI,
      .name = "PassOn",
      .run = [](const void* /*state*/, minirt_node* node) { return node->host->fail(node, "on the CPU"); },
      .run_cuda =
          [](const void* /*state*/, minirt_node* node) {
            if (broken) return node->host->fail(node, "broken");
            return static_cast<int>(kernels::cuda::copy_bytes(node->inputs[0].data, node->outputs[0].data,
                                                              32 * sizeof(float),
                                                              {static_cast<cudaStream_t>(node->stream)}));
          },
  };
  ModelOptions options = on_gpu();
  options.operators = {&pass_on};
  Session session = open_session(load("input x: float32[32]; a = Neg(x); y = PassOn(a); output y", options));
  const Tensors inputs{parse_tensor("float32[32]{3}")};
  broken = true;
  CHECK(holds(failure_of([&] { run(session, inputs); }).message, "broken"));
  broken = false;
  CHECK(difference(run(session, inputs).front(), parse_tensor("float32[32]{-3}")) == "");
  CHECK(counters.graph_launches == 1);
}

}  // namespace
}  // namespace minirt::test
