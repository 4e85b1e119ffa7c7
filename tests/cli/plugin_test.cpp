// Shared libraries of operators: loading them, the example's checks, and the projects that new-op writes.
#include <doctest/doctest.h>

#include "ir/graph.h"
#include "workspace.h"

namespace minirt::test {
namespace {

std::string my_ops() { return build_path("plugins/libmy_ops.so"); }

class Sampling : Workspace {
 public:
  Sampling() {
    save_model("m.onnx", "opset 1 my_ops; input xyz: float32; input n: int64[]; i = my_ops.fps(xyz, n); output i");
    save_tensor("xyz.npy", "float32[1,3,3]{0,0,0, 1,0,0, 5,0,0}");
    save_tensor("n.npy", "int64[]{2}");
  }

  static Words with_plugin(const std::string& path) { return {"run", "m.onnx", "xyz.npy", "n.npy", "--plugin", path}; }
};

TEST_CASE_FIXTURE(Sampling, "a plugin supplies what the model lacks, also by its bare file name") {
  check_fails({"run", "m.onnx", "xyz.npy", "n.npy"}, 1, "minirt new-op");
  CHECK(succeeds(with_plugin(my_ops())) == "i: int64[1,2]\n  0, 2\n");
  save_text("copy.so", read_text(my_ops()));
  CHECK(succeeds(with_plugin("copy.so")) == "i: int64[1,2]\n  0, 2\n");
}

TEST_CASE_FIXTURE(Sampling, "a library that is wrong gets a clear error") {
  const auto faulty = [](const std::string& fault) {
    return with_plugin(build_path("tests/cli/libfaulty_" + fault + ".so"));
  };
  check_fails(with_plugin("./absent.so"), 1, "plugin './absent.so': the file is not found");
  check_fails(with_plugin("m.onnx"), 1, "plugin 'm.onnx': it cannot be loaded");
  check_fails(faulty("NO_ENTRY"), 1, "lacks the entry point minirt_plugin_entry");
  check_fails(faulty("WRONG_ABI"), 1, "ABI version 99");
  check_fails(faulty("NULL_TABLE"), 1, "returned null");
  check_fails(faulty("NO_RUN"), 1, "operator Idle has no run function");
  check_fails({"run", "m.onnx", "--plugin", my_ops(), "--plugin", my_ops()}, 1,
              "duplicate operator cus_ops::test_custom");
}

TEST_CASE_FIXTURE(Sampling, "the example operators refuse what they cannot compute") {
  save_tensor("n.npy", "int64[]{-1}");
  check_fails(with_plugin(my_ops()), 1, "count must not be negative");
  save_tensor("xyz.npy", "float32[1,3,2]{0}");
  check_fails(with_plugin(my_ops()), 1, "xyz must have the shape [B,N,3]");

  save_model("m.onnx", "opset 1 cus_ops; input a: float32; y = cus_ops.test_custom(a, float32[3]{1}); output y");
  check_fails({"run", "m.onnx", "xyz.npy", "--plugin", my_ops()}, 1, "sizes 2 and 3 do not broadcast");

  save_model("m.onnx",
             "opset 1 my_ops; input m: float32[3,3]; y = my_ops.warp_perspective(float32[2,2]{1}, m); output y");
  save_tensor("m.npy", "float32[3,3]{nan}");
  check_holds(succeeds({"run", "m.onnx", "m.npy", "--plugin", my_ops()}), "y: float32[8,8]\n  0, 0, 0");
}

/// Compiles a project's files as one, which is quicker than running CMake on it.
void compile(const std::string& folder, const std::string& library) {
  std::string includes;
  for (const std::string& name : files_in(folder)) {
    if (name.ends_with(".cpp")) includes.append("#include \"").append(folder).append("/").append(name).append("\"\n");
  }
  save_text("all.cpp", includes);
  const Outcome outcome = run_program({MINIRT_COMPILER, "-std=c++17", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
                                       "-Wl,--no-undefined", "-I" + source_path("include"), "all.cpp", "-o", library});
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
}

TEST_CASE_FIXTURE(Workspace, "new-op writes a project that builds, whatever the model's names are") {
  ir::Model model = parse_model(R"(
    opset 1 mine; input int: float32[2]
    a = mine.Scale(int, int64[]{3}, factor=2.5, class="x", axes=[1,2], table=float32[2]{1,2})
    b, c = mine.Scale(a, factor=1, only_here=7)
    d = Plugin(b, name="plugin")
    e = If(bool[]{1}, then_branch={ t = mine.Hostile(d); output t }, else_branch={ output d })
    output e)");
  const std::string hostile = "*/\"\n#error ?\?/\xff\\";
  for (ir::Node& node : model.graph->nodes()) {
    if (node.is("Plugin")) node.attributes.set({"info", R"({"sizes": [1, 2.5], "2 words": "text"})"});
    if (!node.is("If")) continue;
    ir::Node& inner = node.subgraph("then_branch")->nodes().front();
    inner.op_type = inner.name = inner.output()->name = hostile;
    inner.attributes.set({hostile, hostile});
  }
  save_model("m.onnx", model);
  check_holds(succeeds({"new-op", "m.onnx", "-o", "My Ops"}), "--plugin 'My Ops/build/libmy_ops.so'");
  CHECK(files_in("My Ops") == Words{"CMakeLists.txt", "error.cpp", "plugin.cpp", "plugin_2.cpp", "scale.cpp"});

  const std::string scale = read_text("My Ops/scale.cpp");
  check_holds(scale, R"(factor_ = node.get_float("factor");)");
  check_holds(scale, R"(only_here_ = node.get_int("only_here", 0);)");
  check_holds(scale, ".inputs(1, 2).outputs(1, 2)");
  check_holds(read_text("My Ops/plugin_2.cpp"), R"(sizes_ = node.get_floats("sizes");)");

  compile("My Ops", "stubs.so");
  save_tensor("x.npy", "float32[2]{1,2}");
  check_fails({"run", "m.onnx", "x.npy", "--plugin", "stubs.so"}, 1, "mine::Scale is not written yet");
}

TEST_CASE_FIXTURE(Workspace, "new-op takes a shape rule from declared sizes that are numbers or the inputs' own") {
  ir::Model model = parse_model("opset 1 mine; input x: float32[?,?,3]; y = mine.Pick(x); output y: float32[?,8,3]");
  model.graph->inputs()[0]->declared->dimension_names = {"points", "batch", ""};
  model.graph->outputs()[0]->declared->dimension_names = {"batch", "", ""};
  save_model("m.onnx", model);
  succeeds({"new-op", "m.onnx", "-o", "ops"});
  check_holds(read_text("ops/pick.cpp"), "node.set_output_shape(0, {node.input(0).dim(1), 8, 3});");
}

TEST_CASE_FIXTURE(Sampling, "new-op replaces no file, and writes none where nothing is missing") {
  save_text("ops/fps.cpp", "my work");
  check_fails({"new-op", "m.onnx", "-o", "ops"}, 1, "ops/fps.cpp exists already");
  CHECK(files_in("ops") == Words{"fps.cpp"});
  CHECK(read_text("ops/fps.cpp") == "my work");
  check_fails({"new-op", "m.onnx", "-o", "ops", "--plugin", my_ops()}, 0, "lacks no operator");
}

}  // namespace
}  // namespace minirt::test
