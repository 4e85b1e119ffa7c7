// `minirt verify --against` says what an edit has changed.
#include <doctest/doctest.h>

#include "workspace.h"

namespace minirt::test {
namespace {

constexpr const char* kOriginal = "input x: float32[?]; a = Neg(x); b = Relu(a); y = Abs(b); output y";

TEST_CASE_FIXTURE(Workspace, "verify --against gives each shared tensor's figures, and the first that departs") {
  save_model("m.onnx", kOriginal);
  save_tensor("x.npy", "float32[2]{-3,-4}");
  succeeds({"edit", "m.onnx", "-o", "e.onnx", "--retype", "b", "Clip", "0", "3"});
  check_holds(succeeds({"verify", "m.onnx", "--against", "m.onnx", "--shape", "x=5"}), "verified against m.onnx");

  const Outcome outcome = run_minirt({"verify", "e.onnx", "x.npy", "--against", "m.onnx"});
  CHECK(outcome.status == 1);
  check_holds(outcome.out, "1              4  0.989949  1 differ");
  check_holds(outcome.out, "first difference: tensor 'b' of node 'b' (Clip): 1 differ, by up to 1\n");
  check_holds(succeeds({"verify", "e.onnx", "x.npy", "--against", "m.onnx", "--tolerance", "0.25"}), "verified");
  check_fails({"verify", "m.onnx", "--against", "absent.onnx"}, 1, "absent.onnx");
}

TEST_CASE_FIXTURE(Workspace, "verify --against feeds a cut from the whole model, whichever comes first") {
  save_model("m.onnx", kOriginal);
  save_model("cut.onnx", "input a: float32[?]; b = Relu(a); output b");
  save_tensor("x.npy", "float32[2]{-3,4}");
  check_holds(succeeds({"verify", "cut.onnx", "x.npy", "--against", "m.onnx"}), "outputs only in m.onnx: y");
  check_holds(succeeds({"verify", "m.onnx", "--against", "cut.onnx", "--shape", "x=5"}), "float32[5]");
  check_holds(succeeds({"verify", "cut.onnx", "--against", "m.onnx", "--shape", "x=5"}), "float32[5]");
  check_fails({"verify", "cut.onnx", "--against", "m.onnx", "--shape", "ghost=5"}, 1, "there is no input 'ghost'");
}

}  // namespace
}  // namespace minirt::test
