// The C API: its options reach the library, its buffers are used in place, and its mistakes are errors.
#include <doctest/doctest.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "ir/failure.h"
#include "minirt/minirt.h"
#include "minirt/plugin.h"
#include "onnx/export.h"
#include "support/graph_text.h"

namespace minirt::test {
namespace {

/// "" for success, and else the code and the message.
std::string outcome(minirt_error* error) {
  const std::string text = error != nullptr ? ir::text(minirt_error_code(error), " ", minirt_error_message(error)) : "";
  minirt_error_free(error);
  return text;
}

class Loaded {
 public:
  ~Loaded() { release(); }

  std::string load(const minirt_model_options* options = nullptr, const char* graph = kGraph) {
    release();
    const std::string bytes = onnx::export_bytes(parse_model(graph));
    const std::string loading = outcome(minirt_model_load_from_memory(bytes.data(), bytes.size(), options, &model));
    return loading.empty() ? outcome(minirt_session_create(model, nullptr, &session)) : loading;
  }

  void release() {
    minirt_session_free(std::exchange(session, nullptr));
    minirt_model_free(std::exchange(model, nullptr));
  }

  std::string run() {
    const std::string feeding = outcome(minirt_session_set_input(session, 0, &input));
    return feeding.empty() ? outcome(minirt_session_run(session)) : feeding;
  }

  float first_result() const {
    minirt_tensor output{};
    REQUIRE(outcome(minirt_session_output(session, 0, &output)) == "");
    return *static_cast<float*>(output.data);
  }

  static constexpr const char* kGraph =
      "input x: float32[?,2]; input k: float32[] = {10}; e = Softsign(x); t = Transpose(e); s = MatMul(t, x)\n"
      "n = Neg(x); y = Mul(n, k); output y, s";

  minirt_model* model = nullptr;
  minirt_session* session = nullptr;
  std::array<float, 2> x{1, 2};
  std::array<std::int64_t, 2> shape{1, 2};
  minirt_tensor input{MINIRT_DTYPE_FLOAT32, 2, shape.data(), x.data()};
};

TEST_CASE_FIXTURE(Loaded, "a model lists its inputs and outputs") {
  REQUIRE(load() == "");
  CHECK(minirt_model_input_count(model) == 2);
  const minirt_tensor_info& first = *minirt_model_input(model, 0);
  CHECK(ir::text(first.name, " ", minirt_dtype_name(first.dtype), std::span(first.shape, first.rank),
                 first.dimension_names[1]) == "x float32[-1,2]");
  CHECK(first.has_default == 0);
  CHECK(minirt_model_input(model, 1)->has_default == 1);
  CHECK(minirt_model_output(model, 2) == nullptr);
  std::size_t index = 0;
  CHECK(outcome(minirt_model_find_output(model, "s", &index)) == "");
  CHECK(index == 1);
  CHECK(outcome(minirt_model_find_input(model, "s", &index)) == "1 there is no input 's'; the model has 'x'");
}

TEST_CASE_FIXTURE(Loaded, "a session reads and writes the caller's buffers, and outlives its model's handle") {
  REQUIRE(load() == "");
  minirt_model_free(std::exchange(model, nullptr));
  std::array<float, 2> y{};
  const minirt_tensor output{MINIRT_DTYPE_FLOAT32, 2, shape.data(), y.data()};
  REQUIRE(outcome(minirt_session_bind_output(session, 0, &output)) == "");
  REQUIRE(run() == "");
  CHECK(y == std::array<float, 2>{-10, -20});
  x[0] = 3;
  minirt_session_cancel(session);
  REQUIRE(outcome(minirt_session_run(session)) == "");
  CHECK(y[0] == -30);

  REQUIRE(outcome(minirt_session_bind_output(session, 0, nullptr)) == "");
  x[0] = 4;
  REQUIRE(run() == "");
  CHECK(first_result() == -40);
  CHECK(y[0] == -30);
}

TEST_CASE_FIXTURE(Loaded, "an output can be fed back, whether it keeps its size or grows") {
  REQUIRE(load(nullptr,
               "input x: float32[?,2]; r = Slice(x, int64[1]{-1}, int64[1]{-9}, int64[1]{1}, int64[1]{-1})\n"
               "y = Add(r, r); longer = Concat(y, x, axis=0); output y, longer") == "");
  for (const std::size_t fed_back : {0, 1}) {
    REQUIRE(run() == "");
    for (int step = 0; step < 5; ++step) {
      minirt_tensor output{};
      REQUIRE(outcome(minirt_session_output(session, fed_back, &output)) == "");
      REQUIRE(outcome(minirt_session_set_input(session, 0, &output)) == "");
      REQUIRE(outcome(minirt_session_run(session)) == "");
    }
    CHECK(first_result() == 64);
    // It is an input like any other, which further runs leave alone.
    for (int step = 0; step < 3; ++step) REQUIRE(outcome(minirt_session_run(session)) == "");
    CHECK(first_result() == 64);
  }
}

TEST_CASE_FIXTURE(Loaded, "a state is carried, read, set and reset") {
  REQUIRE(load(nullptr, "input x: float32[1,2]; input h: float32[1,2]; y = Add(x, h); output y") == "");
  REQUIRE(outcome(minirt_session_carry(session, 0, 1)) == "");
  REQUIRE(run() == "");
  REQUIRE(run() == "");
  minirt_tensor state{};
  REQUIRE(outcome(minirt_session_state(session, 1, &state)) == "");
  minirt_session_reset_state(session);
  REQUIRE(run() == "");
  CHECK(first_result() == 1);
  REQUIRE(outcome(minirt_session_set_state(session, 1, &state)) == "");
  REQUIRE(run() == "");
  CHECK(first_result() == 3);
  CHECK(outcome(minirt_session_state(session, 0, &state)) == "1 nothing is carried into input 'x'");
}

TEST_CASE_FIXTURE(Loaded, "sequences and optionals cross the boundary") {
  REQUIRE(load(nullptr, "input s: sequence<float32>; input o: optional<float32>; t = SequenceErase(s); output t, o") ==
          "");
  CHECK(minirt_model_input(model, 0)->is_sequence == 1);
  CHECK(minirt_model_output(model, 1)->is_optional == 1);
  const std::array tensors{input, input, input};
  REQUIRE(outcome(minirt_session_set_sequence(session, 0, tensors.size(), tensors.data())) == "");
  REQUIRE(outcome(minirt_session_run(session)) == "");
  std::size_t length = 0;
  minirt_tensor element{};
  REQUIRE(outcome(minirt_session_sequence_length(session, 0, &length)) == "");
  CHECK(length == 2);
  REQUIRE(outcome(minirt_session_sequence_at(session, 0, 1, &element)) == "");
  CHECK(static_cast<float*>(element.data)[1] == 2);
  CHECK(outcome(minirt_session_sequence_at(session, 0, 2, &element)) == "1 position 2 is outside a sequence of 2");
  CHECK(outcome(minirt_session_output(session, 0, &element)) == "1 output 't' is a sequence");
  CHECK(minirt_session_has_output(session, 1) == 0);
  CHECK(outcome(minirt_session_output(session, 1, &element)) == "1 output 'o' has no value");
}

TEST_CASE_FIXTURE(Loaded, "the caller may supply the arena") {
  REQUIRE(load() == "");
  REQUIRE(run() == "");
  alignas(64) std::array<std::byte, 4096> arena{};
  minirt_session_options options{.size = sizeof options, .threads = 1, .arena = arena.data()};
  REQUIRE(outcome(minirt_session_arena_bytes(session, &options.arena_bytes)) == "");
  REQUIRE(options.arena_bytes <= arena.size());
  minirt_session_free(session);
  REQUIRE(outcome(minirt_session_create(model, &options, &session)) == "");
  CHECK(run() == "");
  CHECK(arena != std::array<std::byte, 4096>{});
  release();
}

TEST_CASE_FIXTURE(Loaded, "options reach the library") {
  const char* const outputs[] = {"n"};
  const minirt_named_shape fixed{"x", 2, shape.data()};
  struct Usage {
    long held = 0;
    int blocks = 0;
    int messages = 0;
  } usage;
  minirt_model_options options{.size = sizeof options,
                               .input_shapes = &fixed,
                               .input_shape_count = 1,
                               .outputs = outputs,
                               .output_count = 1,
                               .allocator_context = &usage,
                               .log_context = &usage};
  options.allocate = [](void* context, std::size_t bytes) {
    static_cast<Usage*>(context)->held += bytes;
    ++static_cast<Usage*>(context)->blocks;
    return std::aligned_alloc(64, (bytes + 63) / 64 * 64);
  };
  options.deallocate = [](void* context, void* block, std::size_t bytes) {
    static_cast<Usage*>(context)->held -= bytes;
    std::free(block);
  };
  options.log = [](void* context, std::int32_t, const char*) { ++static_cast<Usage*>(context)->messages; };
  REQUIRE(load(&options) == "");
  CHECK(minirt_model_input(model, 0)->shape[0] == 1);
  REQUIRE(run() == "");
  CHECK(first_result() == -1);
  release();
  CHECK(usage.blocks > 0);
  CHECK(usage.held == 0);
  CHECK(usage.messages > 0);

  options.deallocate = nullptr;
  CHECK(load(&options) == "1 'deallocate' is NULL");
  options = {.size = sizeof options, .isa = "abacus"};
  CHECK(load(&options).find("abacus") != std::string::npos);
  const char* const kept[] = {"ghost"};
  options = {.size = sizeof options, .keep_fp32 = kept, .keep_fp32_count = 1};
  CHECK(load(&options) == "1 there is no node 'ghost' to keep in float32");
  options = {.size = sizeof options, .memory_limit = 1};
  CHECK(load(&options).starts_with("5 "));
}

TEST_CASE_FIXTURE(Loaded, "operators are registered for a model") {
  const minirt_operator refuser{.abi_version = MINIRT_PLUGIN_ABI,
                                .name = "Refuse",
                                .run = [](const void*, minirt_node* node) { return node->host->fail(node, "no"); }};
  const minirt_operator* const operators[] = {&refuser};
  const minirt_model_options options{.size = sizeof options, .operators = operators, .operator_count = 1};
  REQUIRE(load(&options, "input x: float32[1,2]; y = Refuse(x); output y") == "");
  CHECK(run() == "7 node 'y' (Refuse): no");
}

TEST_CASE_FIXTURE(Loaded, "options of an older or a newer caller work, unless one is set that is unknown") {
  const minirt_model_options older{.size = offsetof(minirt_model_options, isa), .isa = "not to be read"};
  CHECK(load(&older) == "");
  struct {
    minirt_model_options known{.size = sizeof(minirt_model_options) + sizeof(void*)};
    const void* more = nullptr;
  } newer;
  CHECK(load(&newer.known) == "");
  newer.more = &newer;
  CHECK(load(&newer.known).starts_with("3 an option is set that is newer"));
  const minirt_model_options unsized{};
  CHECK(load(&unsized) == "1 options.size is 0; set it to sizeof options");
}

TEST_CASE_FIXTURE(Loaded, "mistakes are errors") {
  CHECK(outcome(minirt_model_load(nullptr, nullptr, &model)) == "1 'path' is NULL");
  CHECK(outcome(minirt_model_load("absent.onnx", nullptr, &model)).starts_with("4 absent.onnx: "));
  CHECK(model == nullptr);
  CHECK(outcome(minirt_session_create(model, nullptr, &session)) == "1 'model' is NULL");
  CHECK(outcome(minirt_session_run(nullptr)) == "1 'session' is NULL");

  REQUIRE(load() == "");
  minirt_tensor output{};
  CHECK(outcome(minirt_session_output(session, 0, &output)) == "1 there is no output 0 until a run succeeds");
  CHECK(outcome(minirt_session_set_input(session, 2, &input)).starts_with("1 "));
  input.rank = -1;
  CHECK(run() == "1 the rank is -1, but must be from 0 to 12");
  input.rank = 2;
  input.data = nullptr;
  CHECK(run().starts_with("1 "));
}

TEST_CASE_FIXTURE(Loaded, "tensor files are written and read") {
  const std::string path = ir::text("c_api_test_", getpid(), ".npz");
  const char* const names[] = {"x"};
  REQUIRE(outcome(minirt_tensor_file_write(path.c_str(), 1, names, &input)) == "");
  minirt_tensor_file* file = nullptr;
  CHECK(outcome(minirt_tensor_file_read(path.c_str(), &file)) == "");
  std::remove(path.c_str());
  REQUIRE(minirt_tensor_file_count(file) == 1);
  CHECK(std::string(minirt_tensor_file_name(file, 0)) == "x");
  CHECK(minirt_tensor_size(minirt_tensor_file_tensor(file, 0)) == 2);
  CHECK(static_cast<float*>(minirt_tensor_file_tensor(file, 0)->data)[1] == 2);
  CHECK(minirt_tensor_file_tensor(file, 1) == nullptr);
  minirt_tensor_file_free(file);
}

TEST_CASE("a model's metadata keeps its order, and the zero bytes of a value") {
  using namespace std::string_literals;
  // Two entries of field 14, each with a key and a value.
  const std::string bytes = onnx::export_bytes(parse_model("input x: float32[1]; y = Neg(x); output y")) +
                            "\x72\x08\x0A\x01z\x12\x03p\0q"s + "\x72\x05\x0A\x01k\x12\0"s;
  minirt_model* model = nullptr;
  REQUIRE(outcome(minirt_model_load_from_memory(bytes.data(), bytes.size(), nullptr, &model)) == "");
  REQUIRE(minirt_model_metadata_count(model) == 2);
  std::size_t size = 0;
  const char* value = minirt_model_metadata_value(model, 0, &size);
  CHECK(std::string(value, size) == "p\0q"s);
  CHECK(minirt_model_metadata_key(model, 1) == "k"s);
  CHECK(minirt_model_metadata_value(model, 1, nullptr) == ""s);
  CHECK(minirt_model_metadata_key(model, 2) == nullptr);
  minirt_model_free(model);
}

}  // namespace
}  // namespace minirt::test
