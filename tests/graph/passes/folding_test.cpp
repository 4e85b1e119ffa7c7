// The passes that compute ahead of time.
#include <doctest/doctest.h>

#include "checks.h"
#include "ir/failure.h"

namespace minirt::test {
namespace {

TEST_CASE("extract_constant_to_initializer") {
  const PassCheck pass("extract_constant_to_initializer", "input x: float32[2,3]; ");
  pass.fires("c = Constant(value=float32[3]{1,2,3}); y = Add(x, c); output y, c", "Add");
  pass.fires("c = Constant(value_ints=[3,2]); y = Reshape(x, c)", "Reshape");
  pass.holds_back("y = ConstantOfShape(int64[1]{2})");
}

TEST_CASE("fold_constants") {
  const PassCheck pass("fold_constants", "input x: float32[2,3]; ");
  pass.fires("c = Constant(value=float32[3,2]{1,2,3,4,5,6}); t = Transpose(c); n = Neg(t); y = Add(x, n)", "Add");
  pass.fires("a, b = Split(float32[4]{1,2,3,4}, int64[2]{1,3}); y = Add(x, b); output y, a", "Add");
  pass.holds_back("input w: float32[3] = {2}; n = Neg(w); y = Add(x, n)");
  pass.holds_back("y = RandomUniformLike(float32[3]{0}, seed=1.0)");
  pass.holds_back("w = DequantizeLinear(int8[3]{1,2,3}, float32[]{0.5}); y = Add(x, w)");
}

TEST_CASE("eliminate_if_with_const_cond") {
  const PassCheck pass("eliminate_if_with_const_cond", "input x: float32[2,3]; ");
  pass.fires(
      "y = If(bool[]{1}, then_branch={ t = Add(x, float32[]{2}); output t }, else_branch={ e = Abs(x); output e })",
      "Add");
  pass.fires("a, b = If(bool[1]{0}, then_branch={ output x, x }, else_branch={ e = Abs(x); output e, e }); output a, b",
             "Abs Identity");
  // Both branches use the name t.
  pass.fires(
      "a = If(bool[]{1}, then_branch={ t = Neg(x); u = Exp(t); output u }, else_branch={ output x }); b = "
      "If(bool[]{1}, then_branch={ t = Abs(x); u = Add(t, a); output u }, else_branch={ output x }); output b",
      "Neg Exp Abs Add");
  pass.holds_back(
      "input c: bool[] = {1}; y = If(c, then_branch={ t = Neg(x); output t }, else_branch={ e = Abs(x); output e })");
}

TEST_CASE("eliminate_shape_op") {
  const PassCheck pass("eliminate_shape_op", "input x: float32[2,3]; input d: float32[?,4,5]; ");
  pass.fires("y = Shape(x)", "");
  pass.fires("y = Size(x)", "");
  pass.fires("y = Shape(d, start=-2)", "");
  pass.holds_back("y = Shape(d)");
  pass.holds_back("y = Size(d)");
}

TEST_CASE("eliminate_shape_gather") {
  const PassCheck pass("eliminate_shape_gather", "input x: float32[?,4,5]; s = Shape(x); ");
  pass.fires("y = Gather(s, int64[]{-1})", "");
  pass.fires("c = Cast(s, to=6); y = Gather(c, int32[2]{2,1})", "");
  pass.fires("c = Concat(int64[1]{7}, s, axis=0); y = Gather(c, int64[2]{0,2})", "");
  pass.holds_back("y = Gather(s, int64[2]{0,1})");
}

TEST_CASE("eliminate_slice_after_shape") {
  const PassCheck pass("eliminate_slice_after_shape", "input x: float32[?,4,5]; s = Shape(x); ");
  pass.fires("y = Slice(s, int64[1]{1}, int64[1]{9223372036854775807})", "");
  pass.fires("y = Slice(s, int64[1]{-1}, int64[1]{0}, int64[1]{0}, int64[1]{-1})", "");
  pass.fires("opset 9; y = Slice(s, starts=[-2], ends=[-1])", "");
  pass.holds_back("y = Slice(s, int64[1]{0}, int64[1]{2})");
}

TEST_CASE("fuse_concat_into_reshape") {
  const PassCheck pass(
      "fuse_concat_into_reshape",
      "input x: float32[?,?,4]; s = Shape(x); b = Gather(s, int64[1]{0}); n = Gather(s, int64[1]{1}); ");
  pass.fires("t = Concat(b, n, int64[2]{2,2}, axis=0); y = Reshape(x, t, allowzero=1)", "Reshape");
  pass.fires("m = Mul(b, n); t = Concat(int64[1]{4}, m, axis=0); y = Reshape(x, t)", "Reshape");
  pass.holds_back("t = Concat(n, b, int64[1]{4}, axis=0); y = Reshape(x, t)");
  pass.holds_back("t = Concat(n, int64[1]{-1}, axis=0); y = Reshape(x, t)");
  // With an empty batch, [0,-1] would have no single solution.
  pass.holds_back("m = Mul(n, int64[1]{4}); t = Concat(b, m, axis=0); y = Reshape(x, t)");
  pass.holds_back("input e: float32[?,0]; t = Concat(int64[1]{0}, b, axis=0); y = Reshape(e, t, allowzero=1)");
}

TEST_CASE("replace_castlike_with_cast") {
  const PassCheck pass("replace_castlike_with_cast", "input x: float32[2,3]; ");
  pass.fires("y = CastLike(int32[2]{1,2}, x)", "Cast");
  CHECK(simplified("input x: float32[2]; a = Mine(x); y = CastLike(x, a); output y").ops() == "Mine CastLike");
}

TEST_CASE("folding is capped by what it adds, alone and in all") {
  const std::string expand = "y = Expand(float32[]{1}, int64[1]{100}); output y";
  CHECK(simplified(expand, {.max_folded_bytes = 400}).ops() == "");
  CHECK(simplified(expand, {.max_folded_bytes = 300}).ops() == "Expand");
  CHECK(simplified("const w: float32[9,9] = random; y = Transpose(w); output y", {.max_folded_bytes = 0}).ops() == "");

  const std::string large = "y = Expand(float32[]{1}, int64[1]{300000}); output y";
  CHECK(simplified(large).ops() == "Expand");
  CHECK(simplified(large, {.purpose = passes::Purpose::Run}).ops() == "");

  std::string many;
  std::string outputs = "y0";
  for (int index = 0; index < 20; ++index) {
    many += ir::text("y", index, " = Expand(float32[]{", index, "}, int64[1]{100}); ");
    if (index > 0) outputs += ir::text(", y", index);
  }
  const Simplified result = simplified(many + "output " + outputs, {.max_folded_bytes = 400});
  CHECK(result.report.count("fold_constants") == 16);
}

TEST_CASE("a reshaped constant shares its elements") {
  ir::Model model = parse_model("const w: float32[6] = random; y = Reshape(w, int64[2]{2,3}); output y");
  const ir::Tensor source = *model.graph->nodes().front().input(0)->constant();
  passes::simplify(model, semantics());
  CHECK(model.graph->outputs()[0]->constant()->bytes() == source.bytes());
}

TEST_CASE("a constant that cannot be computed is left to the run") {
  CHECK(simplified("y = Gather(float32[2]{1,2}, int64[]{1}); output y").ops() == "");
  const Simplified result = simplified(
      "input c: bool[]; input x: float32[]; y = If(c, else_branch={ e = Neg(x); output e }, "
      "then_branch={ t = Gather(float32[2]{1,2}, int64[]{5}); output t }); output y");
  CHECK(op_types(*result.last_node().subgraph("then_branch")) == "Gather");
}

}  // namespace
}  // namespace minirt::test
