// The passes that remove nodes which do nothing.
#include <doctest/doctest.h>

#include "checks.h"

namespace minirt::test {
namespace {

TEST_CASE("eliminate_identity") {
  const PassCheck pass("eliminate_identity", "input x: float32[2,3]; ");
  pass.fires("a = Identity(x); b = Identity(a); y = Neg(b)", "Neg");
  pass.fires("a = Neg(x); y = Identity(a)", "Neg");
  pass.fires("a = Neg(x); b = Identity(a); c = Identity(a); output b, c, b", "Neg Identity");
  pass.fires("b = Identity(x); y = Neg(b); output b, y", "Identity Neg");
  pass.holds_back("y = Identity(x)");
  pass.holds_back("a = Neg(x); y = Identity(a); output a, y");
}

TEST_CASE("eliminate_nop_dropout") {
  const PassCheck pass("eliminate_nop_dropout", "input x: float32[2,3]; ");
  pass.fires("a = Dropout(x); y = Neg(a)", "Neg");
  pass.fires("a, mask = Dropout(x, float32[]{0.5}, bool[]{0}); y = Neg(a)", "Neg");
  pass.holds_back("a, mask = Dropout(x); y = Neg(a); output y, mask");
  pass.holds_back("a = Dropout(x, float32[]{0}, bool[]{1}); y = Neg(a)");
  pass.holds_back("input training: bool[]; a = Dropout(x, float32[]{0}, training); y = Neg(a)");
}

TEST_CASE("eliminate_nop_cast") {
  const PassCheck pass("eliminate_nop_cast", "input x: float32[2,3]; ");
  pass.fires("a = Cast(x, to=1); y = Neg(a)", "Neg");
  pass.holds_back("a = Cast(x, to=10); y = Cast(a, to=1)");
}

TEST_CASE("eliminate_nop_pad") {
  const PassCheck pass("eliminate_nop_pad", "input x: float32[2,3]; ");
  pass.fires("a = Pad(x, int64[4]{0}, mode=\"reflect\"); y = Neg(a)", "Neg");
  pass.fires("opset 10; a = Pad(x, pads=[0,0,0,0]); y = Neg(a)", "Neg");
  pass.holds_back("a = Pad(x, int64[4]{0,1,0,-1}); y = Neg(a)");
  pass.holds_back("input p: int64[4] = {0}; a = Pad(x, p); y = Neg(a)");
}

TEST_CASE("eliminate_nop_concat") {
  const PassCheck pass("eliminate_nop_concat", "input x: float32[2,3]; ");
  pass.fires("a = Concat(x, axis=0); y = Neg(a)", "Neg");
  pass.holds_back("a = Concat(x, x, axis=0); y = Neg(a)");
}

TEST_CASE("eliminate_nop_split") {
  const PassCheck pass("eliminate_nop_split", "input x: float32[2,3]; ");
  pass.fires("a = Split(x, int64[1]{2}); y = Neg(a)", "Neg");
  pass.holds_back("a, b = Split(x, int64[2]{1,1}); y = Neg(a)");
}

TEST_CASE("eliminate_nop_slice") {
  const PassCheck pass("eliminate_nop_slice", "input x: float32[?,4]; ");
  pass.fires("a = Slice(x, int64[2]{0,-9}, int64[2]{9223372036854775807,4}); y = Neg(a)", "Neg");
  pass.holds_back("a = Slice(x, int64[1]{0}, int64[1]{2}); y = Neg(a)");
  pass.holds_back("a = Slice(x, int64[1]{-1}, int64[1]{-9}, int64[1]{1}, int64[1]{-1}); y = Neg(a)");
}

TEST_CASE("eliminate_nop_expand") {
  const PassCheck pass("eliminate_nop_expand", "input x: float32[?,1,4]; ");
  pass.fires("a = Expand(x, int64[3]{1,1,4}); y = Neg(a)", "Neg");
  pass.fires("a = Expand(x, int64[1]{1}); y = Neg(a)", "Neg");
  pass.holds_back("a = Expand(x, int64[2]{2,4}); y = Neg(a)");
  pass.holds_back("a = Expand(x, int64[4]{1}); y = Neg(a)");
  // The open dimension may turn out to be 1.
  pass.holds_back("a = Expand(x, int64[3]{3,1,4}); y = Neg(a)");
}

TEST_CASE("eliminate_nop_transpose") {
  const PassCheck pass("eliminate_nop_transpose", "input x: float32[3,3]; ");
  pass.fires("a = Transpose(x, perm=[0,1]); y = Neg(a)", "Neg");
  pass.holds_back("a = Transpose(x); y = Neg(a)");
}

TEST_CASE("eliminate_nop_reshape") {
  const PassCheck pass("eliminate_nop_reshape", "input x: float32[?,4]; ");
  pass.fires("a = Reshape(x, int64[2]{-1,4}); y = Neg(a)", "Neg");
  pass.fires("a = Reshape(x, int64[2]{0,-1}); y = Neg(a)", "Neg");
  pass.holds_back("a = Reshape(x, int64[2]{4,-1}); y = Neg(a)");
  pass.holds_back("input e: float32[2,0]; a = Reshape(e, int64[2]{0,0}, allowzero=1); y = Neg(a)");
}

TEST_CASE("eliminate_nop_flatten") {
  const PassCheck pass("eliminate_nop_flatten", "input x: float32[?,4]; ");
  pass.fires("a = Flatten(x); y = Neg(a)", "Neg");
  pass.fires("a = Flatten(x, axis=-1); y = Neg(a)", "Neg");
  pass.holds_back("a = Flatten(x, axis=0); y = Neg(a)");
}

TEST_CASE("eliminate_nop_with_unit") {
  const PassCheck pass("eliminate_nop_with_unit", "input x: float32[2,3]; ");
  pass.fires("a = Mul(float32[]{1}, x); b = Add(a, float32[3]{0}); c = Sub(b, float32[2,1]{0}); y = Neg(c)", "Neg");
  pass.fires("a = Div(x, float32[1]{1}); b = Pow(a, int64[]{1}); y = Neg(b)", "Neg");
  pass.fires("input p: bool[4]; a = And(p, bool[4]{1}); b = Or(bool[]{0}, a); y = Not(b)", "Not");
  CHECK(pass.fires("y = Concat(x, float32[0,3]{}, x, axis=-2)", "Concat").last_node().inputs().size() == 2);
  pass.holds_back("a = Sub(float32[]{0}, x); b = Div(float32[]{1}, a); c = Pow(float32[]{1}, b); y = Neg(c)");
  pass.holds_back("a = Mul(x, float32[3]{1,1,2}); b = Add(a, float32[]{1}); y = Neg(b)");
  pass.holds_back("a = Mul(x, float32[1,1,1]{1}); y = Neg(a)");
  pass.holds_back("input v: float32[?]; a = Add(v, float32[3]{0}); y = Neg(a)");
  pass.holds_back("input p: bool[4]; a = And(p, bool[]{0}); b = Or(p, bool[]{1}); y = Xor(a, b)");
  pass.holds_back("input e: float32[2,0]; y = Concat(e, e, axis=0)");
}

TEST_CASE("eliminate_consecutive_idempotent_ops") {
  const PassCheck pass("eliminate_consecutive_idempotent_ops", "input x: float32[2,3]; ");
  pass.fires("a = Relu(x); b = Relu(a); c = Floor(b); y = Floor(c)", "Relu Floor");
  pass.fires("a = Reshape(x, int64[1]{6}); y = Reshape(a, int64[2]{3,-1})", "Reshape");
  pass.holds_back("a = Floor(x); b = Ceil(a); c = Neg(b); y = Neg(c)");
  pass.holds_back("a = Reshape(x, int64[2]{3,2}); y = Reshape(a, int64[2]{0,-1})");
}

TEST_CASE("eliminate_deadend") {
  const PassCheck pass("eliminate_deadend", "input x: float32[2,3]; ");
  pass.fires("a = Neg(x); b = Abs(a); y = Relu(x)", "Relu");
  pass.holds_back("a, b = Split(x, int64[2]{1,1}); y = Neg(b)");
  pass.holds_back(
      "input c: bool[]; a = Neg(x); y = If(c, then_branch={ t = Abs(a); output t }, else_branch={ e = Abs(x); output e "
      "})");
}

TEST_CASE("eliminate_unused_initializer") {
  const PassCheck pass("eliminate_unused_initializer", "input x: float32[2,3]; ");
  CHECK(pass.fires("const w: float32[2] = random; y = Neg(x)", "Neg").model.graph->values().size() == 2);
  pass.holds_back("input w: float32[2] = random; y = Neg(x)");
  pass.holds_back("const w: float32[2] = random; output w");
}

TEST_CASE("eliminate_duplicate_initializer") {
  const PassCheck pass("eliminate_duplicate_initializer", "input x: float32[2,3]; ");
  CHECK(pass.fires("y = Sum(x, float32[3]{1,2,3}, float32[3]{1,2,3})", "Sum").model.graph->values().size() == 3);
  pass.fires("y = Sum(float32[99]{1}, float32[99]{1})", "Sum");
  pass.holds_back("y = Sum(x, float32[3]{1}, float32[1,3]{1})");
  pass.holds_back("a = Div(x, float32[]{0.0}); y = Div(a, float32[]{-0.0})");
  pass.holds_back("input w: float32[3] = {1}; y = Sum(x, w, float32[3]{1})");
  // Constants that differ only far from their start.
  const std::string zeros = repeated("0,", 98);
  pass.holds_back("y = Sum(float32[99]{" + zeros + "1}, float32[99]{" + zeros + "2})");
}

TEST_CASE("eliminate_common_subexpression") {
  const PassCheck pass("eliminate_common_subexpression", "input x: float32[2,3]; ");
  pass.fires("a = Neg(x); b = Neg(x); c = Elu(a, alpha=2.0); d = Elu(b, alpha=2.0); y = Add(c, d)", "Neg Elu Add");
  pass.fires("a = Neg(x); b = Neg(x); output a, b", "Neg Identity");
  pass.holds_back("a = Elu(x, alpha=2.0); b = Elu(x, alpha=3.0); y = Add(a, b)");
  pass.holds_back("a = Neg(x); b = Sub(a, x); c = Sub(x, a); y = Mul(b, c)");
  CHECK(simplified("a = RandomUniform(shape=[4]); b = RandomUniform(shape=[4]); output a, b").report.fired.empty());
  CHECK(simplified("input x: float32[2]; a = Mine(x); b = Mine(x); output a, b").report.fired.empty());
}

TEST_CASE("eliminate_zero_initial_state") {
  const PassCheck pass("eliminate_zero_initial_state",
                       "input x: float32[3,2,1]; const w: float32[1,4,1] = random; dims = Shape(x); ");
  const std::string first = "s = Slice(z, int64[1]{0}, int64[1]{1}); y = LSTM(x, w, w, _, _, s, s)";
  pass.fires("z = ConstantOfShape(dims); " + first, "LSTM");
  pass.fires("z = Expand(float32[]{0}, dims); " + first, "LSTM");
  const std::string half_zero = "y = LSTM(x, w, w, _, _, float32[1,2,1]{0}, float32[1,2,1]{0,1})";
  CHECK(pass.fires(half_zero, "Shape LSTM").last_node().input(6) != nullptr);
  pass.holds_back("z = ConstantOfShape(dims, value=float32[1]{1}); " + first);
  pass.holds_back("input z: float32[3,2,1] = {0}; " + first);
  pass.holds_back("n = ConstantOfShape(dims); z = Exp(n); " + first);
}

TEST_CASE("eliminate_nop_monotone_argmax") {
  const PassCheck pass("eliminate_nop_monotone_argmax", "input x: float32[4,5]; ");
  pass.fires("a = Exp(x); b = Sqrt(a); c = Log(b); y = ArgMax(c)", "ArgMax");
  pass.fires("a = Softmax(x); y = ArgMax(a, axis=1)", "ArgMax");
  pass.holds_back("a = Softmax(x); y = ArgMax(a)");
  pass.holds_back("a = Relu(x); y = ArgMax(a)");
  CHECK(simplified("input x: float32[4]; a = Exp(x); y = ArgMax(a); output y").ops() == "Exp ArgMax");
}

}  // namespace
}  // namespace minirt::test
