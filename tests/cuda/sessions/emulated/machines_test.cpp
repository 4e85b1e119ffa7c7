// Sessions on machines that only the emulator can be: one without a driver, and one with two GPUs.
#include "../spied_gpu.h"
#include "cuda_emulator/emulator.h"

namespace minirt::test {
namespace {

constexpr std::string_view kRectifier = "input x: float32[2,5]; y = Relu(x); output y";

struct EmulatedMachine : SpiedGpu {
  ~EmulatedMachine() { emulator::machine = {}; }
};

TEST_CASE_FIXTURE(EmulatedMachine, "without a driver, loading fails and says so") {
  emulator::machine.has_driver = false;
  const Error error = failure_of([] { load(kRectifier, on_gpu()); });
  CHECK(error.code == ErrorCode::Device);
  CHECK(holds(error.message, "driver is missing"));
}

TEST_CASE_FIXTURE(EmulatedMachine, "a model runs on its own device, and leaves the caller's current") {
  emulator::machine.devices = 2;
  const Model model = load(kRectifier, {.device = Device::Cuda, .device_index = 1});
  const Tensors inputs = random_inputs(model);
  Session session = open_session(model);
  CHECK(difference(run(session, inputs).front(), expected_output(kRectifier, inputs)) == "");
  int current = -1;
  CHECK(cudaGetDevice(&current) == cudaSuccess);
  CHECK(current == 0);
}

}  // namespace
}  // namespace minirt::test
