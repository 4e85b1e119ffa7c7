// The commands that write models: edit and optimize.
#include <doctest/doctest.h>

#include "onnx/import.h"
#include "workspace.h"

namespace minirt::test {
namespace {

/// input -> Identity -> identity_out_0 -> Min 6 -> min_out_3 -> Max 0 -> max_out_6 -> Identity -> identity_out_8
std::string min_max() { return source_path("tests/cases/core/min_max/model.onnx"); }

std::string operators_of(const std::string& path) { return op_types(*onnx::import_file(path).graph); }

Words edit_command(const std::string& model, const Words& steps) {
  return joined({"edit", model, "-o", "out.onnx"}, steps);
}

/// Edits `model` into out.onnx, and checks its operators, and its result for an input that is `input` throughout.
void check_edit(const std::string& model, const Words& steps, const std::string& operators, const std::string& input,
                const std::string& expected) {
  succeeds(edit_command(model, steps));
  CHECK(operators_of("out.onnx") == operators);
  save_tensor("x.npy", "float32[4,4]{" + input + "}");
  succeeds({"run", "out.onnx", "x.npy", "-o", "y.npy"});
  CHECK(file_difference("y.npy", expected) == "");
}

TEST_CASE_FIXTURE(Workspace, "edit appends a Mul, and removes it again in place") {
  save_tensor("a.npy", "float32[4,4]{-2}");
  check_edit(min_max(), {"--insert", "identity_out_8", "Mul", "a.npy"}, "Identity Min Max Identity Mul", "9",
             "float32[4,4]{-12}");
  check_edit("out.onnx", {"--remove", "Mul#0"}, "Identity Min Max Identity", "9", "float32[4,4]{6}");
  CHECK(onnx::import_file("out.onnx").graph->outputs()[0]->name == "identity_out_8");
}

TEST_CASE_FIXTURE(Workspace, "edit retypes, cuts and replaces") {
  check_edit(min_max(), {"--retype", "onnx_graphsurgeon_node_9", "Mul", "-0.5"}, "Identity Min Max Mul", "9",
             "float32[4,4]{-3}");
  check_edit(min_max(), {"--inputs", "min_out_3", "--outputs", "max_out_6"}, "Max", "9", "float32[4,4]{9}");
  check_edit(min_max(), {"--replace", "identity_out_0", "max_out_6", "Clip", "0", "6"}, "Identity Clip Identity", "-1",
             "float32[4,4]{0}");
  check_edit(min_max(), {"--replace", "input", "identity_out_8", "Plugin", "name=HSigmoid", "info={\"a\": 1}"},
             "Plugin", "0", "float32[4,4]{0.5}");
}

TEST_CASE_FIXTURE(Workspace, "edit reads lists, omitted inputs, types and attributes") {
  succeeds(edit_command(min_max(), {"--outputs", "identity_out_0", "--rename", "identity_out_0", "y"}));
  succeeds(edit_command("out.onnx", {"--insert", "y", "Clip", "_", "2", "--insert", "y", "Reshape", "[2,-1]"}));
  succeeds(edit_command("out.onnx", {"--insert", "y", "ReduceSum", "axes=0", "keepdims=0"}));
  succeeds(edit_command("out.onnx", {"--set", "y", "axes=[1]", "--unset", "y", "keepdims"}));
  check_edit("out.onnx", {"--insert", "y", "Cast", "to=int32"}, "Identity Clip Reshape ReduceSum Cast", "9",
             "int32[2,1]{16}");
}

TEST_CASE_FIXTURE(Workspace, "edit declares shapes, and says what it cannot be sure of") {
  check_holds(succeeds(edit_command(min_max(), {"--shape", "input=Nx4"})), "identity_out_8  float32[N,4]");
  check_holds(succeeds(edit_command(min_max(), {"--shape", "input=?,max_len"})), "float32[?,max_len]");
  check_holds(succeeds(edit_command(min_max(), {"--outputs", "min_out_3", "--outputs", "Max#0"})), "min_out_3");
  check_holds(run_minirt(edit_command(min_max(), {"--insert", "input", "my.ops::Mine"})).err, "'my.ops::Mine'");
  check_holds(run_minirt(edit_command(min_max(), {"--rename", "input", "2", "--insert", "Min#0", "Add", "2"})).err,
              "write 2.0 for a number");
}

TEST_CASE_FIXTURE(Workspace, "--shape rewrites a hard-coded batch in every command") {
  save_model("m.onnx", "input x: float32[1,2]; y = Reshape(x, int64[3]{1,2,-1}); output y");
  save_tensor("x.npy", "float32[2,2]{1,2,3,4}");
  const std::string expected = "y: float32[2,2,1]\n  1, 2, 3, 4\n";
  CHECK(succeeds({"run", "m.onnx", "x.npy", "--shape", "x=2x2"}) == expected);
  CHECK(succeeds({"run", "m.onnx", "x.npy", "--shape", "x=2x2", "--output", "y"}) == expected);
  for (const char* command : {"edit", "optimize"}) {
    succeeds({command, "m.onnx", "-o", "out.onnx", "--shape", "x=batch,2"});
    CHECK(succeeds({"run", "out.onnx", "x.npy"}) == expected);
  }
  check_holds(succeeds({"inspect", "m.onnx", "--shape", "x=2x2"}), "float32[2,2,1]");
  check_holds(succeeds({"verify", "m.onnx", "--shape", "x=2x2"}), "float32[2,2,1]: agrees");
}

TEST_CASE_FIXTURE(Workspace, "a refused edit writes nothing") {
  check_fails(edit_command(min_max(), {"--retype", "Identity#1", "Mul"}), 1, "'onnx_graphsurgeon_node_9' (Mul)");
  check_fails(edit_command(min_max(), {"--remove", "ghost"}), 1, "in the step --remove ghost");
  check_fails(edit_command(min_max(), {"--insert", "input", "Mul", "absent.npy"}), 1, "absent.npy");
  check_fails(edit_command(min_max(), {"--insert", "input"}), 2, "--insert takes TENSOR OP");
  check_fails(edit_command(min_max(), {"--set", "Min#0", "axis"}), 2, "attribute=value");
  check_fails(edit_command(min_max(), {"--shape", "input=1xmax_len"}), 2, "with commas");
  check_fails(edit_command(min_max(), {"--shape", "input=4x-4"}), 2, "--shape takes");
  CHECK(files_in(".").empty());
}

TEST_CASE_FIXTURE(Workspace, "optimize runs the passes that are asked for, and reports them") {
  const std::string report = succeeds({"optimize", min_max(), "-o", "out.onnx"});
  CHECK(operators_of("out.onnx") == "Clip");
  for (const char* part : {"before", "Identity", "file size", "fuse_min_max_into_clip"}) check_holds(report, part);
  succeeds({"optimize", min_max(), "-o", "out.onnx", "--passes", "eliminate_identity"});
  CHECK(operators_of("out.onnx") == "Min Max");
  succeeds({"optimize", min_max(), "-o", "out.onnx", "--skip", "eliminate_identity"});
  CHECK(operators_of("out.onnx") == "Identity Clip Identity");

  check_holds(succeeds({"optimize", "--list"}), "split_init");
  check_fails({"optimize", min_max(), "-o", "out.onnx", "--passes", "nonsense"}, 2, "no pass 'nonsense'");
  check_fails({"optimize", min_max()}, 2, "-o OUT");
}

TEST_CASE_FIXTURE(Workspace, "optimize says that it keeps defaults, and folds them or a shape when told") {
  save_model("m.onnx", "input x: float32[?]; input w: int64[1] = {2}; s = Shape(x); y = Mul(s, w); output y");
  check_holds(run_minirt({"optimize", "m.onnx", "-o", "out.onnx", "--shape", "x=5"}).err, "--freeze-initializers");
  CHECK(operators_of("out.onnx") == "Mul");
  CHECK(run_minirt({"optimize", "out.onnx", "-o", "out.onnx", "--freeze-initializers"}).err == "");
  CHECK(operators_of("out.onnx").find("Mul") == std::string::npos);
}

}  // namespace
}  // namespace minirt::test
