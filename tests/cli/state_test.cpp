// --carry, and sequences and optionals as a model's own inputs and outputs.
#include <doctest/doctest.h>

#include "api/internals.h"
#include "minirt/minirt.hpp"
#include "onnx/tensor_file.h"
#include "onnx/wire.h"
#include "workspace.h"

namespace minirt::test {
namespace {

class Accumulator : Workspace {
 public:
  Accumulator() {
    save_model("sum/model.onnx", "input before: float32[2]; input x: float32[2]; after = Add(before, x); output after");
    save_tensor("a.npy", "float32[2]{1,2}");
    save_tensor("b.npy", "float32[2]{10,20}");
  }

  static Words carrying(const char* command, const Words& words) {
    return joined({command, "sum/model.onnx", "--carry", "after=before"}, words);
  }
};

TEST_CASE_FIXTURE(Accumulator, "a carried input starts as zeros or as given, and an input named again runs again") {
  CHECK(succeeds(carrying("run", {"a.npy"})) == "after: float32[2]\n  1, 2\n");
  CHECK(succeeds(carrying("run", {"b.npy", "a.npy"})) == "after: float32[2]\n  11, 22\n");
  CHECK(succeeds(carrying("run", {"x=a.npy", "x=a.npy", "x=b.npy"})) == "after: float32[2]\n  12, 24\n");
  CHECK(succeeds(carrying("run", {"before=b.npy", "x=a.npy", "x=a.npy"})) == "after: float32[2]\n  12, 24\n");
  check_fails({"run", "sum/model.onnx", "x=a.npy", "x=b.npy"}, 1, "given twice");
}

TEST_CASE_FIXTURE(Accumulator, "every command that runs a model takes --carry") {
  check_holds(succeeds(carrying("bench", {"--runs", "3", "--profile"})), "median");
  check_holds(succeeds(carrying("verify", {})), "verified");
  check_holds(succeeds(carrying("inspect", {"--plan"})), "Add");
}

TEST_CASE_FIXTURE(Accumulator, "--carry refuses what names no output and input") {
  check_fails({"run", "sum/model.onnx", "a.npy", "--carry", "after"}, 2, "OUTPUT=INPUT");
  check_fails({"run", "sum/model.onnx", "a.npy", "--carry", "later=before"}, 1, "'later'");
  check_fails({"run", "sum/model.onnx", "a.npy", "--carry", "after=earlier"}, 1, "no input 'earlier'");
  check_fails(carrying("run", {"a.npy", "--carry", "after=before"}), 1, "twice");
}

TEST_CASE_FIXTURE(Accumulator, "minirt test carries state from each data set to the next, and starts anew") {
  save_tensor("sum/test_data_set_0/input_0.pb", "float32[2]{1,2}");
  save_tensor("sum/test_data_set_0/output_0.pb", "float32[2]{1,2}");
  save_tensor("sum/test_data_set_1/input_0.pb", "float32[2]{10,20}");
  save_tensor("sum/test_data_set_1/output_0.pb", "float32[2]{11,22}");
  CHECK(succeeds({"test", "sum", "--carry", "after=before"}) == "1 passed, 0 failed\n");
  check_holds(run_minirt({"test", "sum"}).out, "no file was given");
}

/// A SequenceProto, or an OptionalProto of a tensor.
std::string container_proto(std::initializer_list<const char*> literals) {
  std::string message = onnx::encode_field(1, "name") + onnx::encode_field(2, 1);
  for (const char* literal : literals) {
    message += onnx::encode_field(3, onnx::serialize_tensor_proto("", parse_tensor(literal)));
  }
  return message;
}

class Appender : Workspace {
 public:
  Appender() {
    save_model("append/model.onnx",
               "input list: sequence<float32>; input x: float32[1]; input maybe: optional<float32>\n"
               "longer = SequenceInsert(list, x); has = OptionalHasElement(maybe); output longer, has");
    save_text("append/test_data_set_0/input_0.pb", container_proto({"float32[2]{1,2}"}));
    save_tensor("append/test_data_set_0/input_1.pb", "float32[1]{3}");
    save_text("append/test_data_set_0/input_2.pb", container_proto({}));
    save_tensor("append/test_data_set_0/output_1.pb", "bool[]{0}");
    save_tensor("x.npy", "float32[1]{3}");
  }

  static std::string verdict_on(std::initializer_list<const char*> expected) {
    save_text("append/test_data_set_0/output_0.pb", container_proto(expected));
    return run_minirt({"test", "append"}).out;
  }
};

TEST_CASE_FIXTURE(Appender, "minirt test reads sequences and optionals, and compares every tensor") {
  CHECK(verdict_on({"float32[2]{1,2}", "float32[1]{3}"}) == "1 passed, 0 failed\n");
  check_holds(verdict_on({"float32[2]{1,2}", "float32[1]{4}"}), "tensor 1 of the sequence");
  check_holds(verdict_on({"float32[2]{1,2}"}), "a sequence of 2 tensors, expected a sequence of 1 tensor");

  save_text("append/test_data_set_0/input_2.pb", container_proto({"float32[]{5}"}));
  check_holds(verdict_on({"float32[2]{1,2}", "float32[1]{3}"}), "output_1.pb");
  save_tensor("append/test_data_set_0/input_2.pb", "float32[]{5}");
  check_holds(verdict_on({}), "input_2.pb: this is not an OptionalProto of a tensor");
}

TEST_CASE_FIXTURE(Appender, "minirt run takes a sequence from an .npz file, and numbers the tensors of one") {
  const Tensor pair = Internals::to_public(parse_tensor("float32[2]{1,2}"));
  REQUIRE(write_tensors("list.npz", {{"", pair}}).ok());
  const std::string tensors = "longer.0: float32[2]\n  1, 2\nlonger.1: float32[1]\n  3\nhas: bool[]\n  ";
  CHECK(succeeds({"run", "append/model.onnx", "list.npz", "x.npy"}) == tensors + "false\n");
  CHECK(succeeds({"run", "append/model.onnx", "list.npz", "x.npy", "maybe=x.npy"}) == tensors + "true\n");
  check_holds(succeeds({"run", "append/model.onnx", "x=x.npy", "x=x.npy", "--carry", "longer=list"}), "longer.1");

  check_holds(succeeds({"inspect", "append/model.onnx"}), "sequence of float32");
  check_fails({"bench", "append/model.onnx"}, 1, "'list' is a sequence; give a file");
  check_fails({"verify", "append/model.onnx"}, 1, "verify compares tensors");
}

}  // namespace
}  // namespace minirt::test
