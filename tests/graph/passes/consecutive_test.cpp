// The passes that join neighbouring nodes.
#include <doctest/doctest.h>

#include "checks.h"

namespace minirt::test {
namespace {

TEST_CASE("fuse_consecutive_casts") {
  const PassCheck pass("fuse_consecutive_casts", "input x: float32[8]; input n: int32[8]; ");
  pass.fires("a = Cast(x, to=11); y = Cast(a, to=10)", "Cast");
  pass.fires("a = Cast(n, to=7); y = Cast(a, to=1)", "Cast");
  pass.holds_back("a = Cast(x, to=10); y = Cast(a, to=11)");
  pass.holds_back("a = Cast(x, to=7); y = Cast(a, to=1)");
  pass.holds_back("a = Cast(n, to=13); y = Cast(a, to=11)");
  pass.holds_back("a = Cast(n, to=9); y = Cast(a, to=7)");
}

TEST_CASE("fuse_consecutive_concats") {
  const PassCheck pass("fuse_consecutive_concats", "input x: float32[2,3]; n = Neg(x); ");
  pass.fires("a = Concat(x, n, axis=1); b = Concat(n, a, axis=-1); y = Concat(b, x, axis=1)", "Neg Concat");
  pass.holds_back("a = Concat(x, n, axis=0); b = Concat(n, x, axis=0); y = Concat(a, b, axis=1)");
  pass.holds_back("a = Concat(x, n, axis=0); y = Concat(a, x, axis=0); output y, a");
}

TEST_CASE("fuse_consecutive_slices") {
  const PassCheck pass("fuse_consecutive_slices", "input x: float32[?,9]; ");
  pass.fires(
      "a = Slice(x, int64[1]{1}, int64[1]{9}); y = Slice(a, int32[1]{0}, int32[1]{9}, int32[1]{-1}, int32[1]{2})",
      "Slice");
  pass.fires("opset 9; a = Slice(x, starts=[1], ends=[8], axes=[1]); y = Slice(a, starts=[1,2], ends=[3,-1])", "Slice");
  pass.fires(
      "const one: int64[1] = {1}; a = Slice(x, int64[1]{0}, int64[1]{9}, one, int64[1]{2}); y = Slice(a, int64[1]{-2}, "
      "int64[1]{-9223372036854775808}, one, int64[1]{-1})",
      "Slice");
  pass.holds_back("a = Slice(x, int64[1]{1}, int64[1]{9}); y = Slice(a, int64[1]{-1}, int64[1]{9})");
  pass.holds_back(
      "input e: int64[1] = {2}; a = Slice(x, int64[1]{0}, e); y = Slice(a, int64[1]{0}, int64[1]{2}, int64[1]{1})");
}

TEST_CASE("fuse_consecutive_transposes") {
  const PassCheck pass("fuse_consecutive_transposes", "input x: float32[3,3,3]; ");
  pass.fires("a = Transpose(x, perm=[1,0,2]); y = Transpose(a, perm=[0,2,1])", "Transpose");
  pass.fires("a = Transpose(x); y = Transpose(a, perm=[1,2,0])", "Transpose");
  pass.fires("a = Transpose(x, perm=[1,2,0]); b = Transpose(a, perm=[2,0,1]); y = Neg(b)", "Neg");
  pass.holds_back("a = Transpose(x); b = Softmax(a); y = Transpose(b)");
}

TEST_CASE("fuse_consecutive_squeezes") {
  const PassCheck pass("fuse_consecutive_squeezes", "input x: float32[1,2,1,3,1,1]; ");
  pass.fires("a = Squeeze(x, int64[2]{-1,0}); y = Squeeze(a, int64[1]{-3})", "Squeeze");
  pass.fires("opset 11; a = Squeeze(x, axes=[2]); y = Squeeze(a, axes=[0,3])", "Squeeze");
  pass.fires("a = Squeeze(x, int64[1]{2}); y = Squeeze(a)", "Squeeze");
  pass.holds_back("input d: float32[1,?,1]; a = Squeeze(d, int64[1]{0}); y = Squeeze(a)");
}

TEST_CASE("fuse_consecutive_unsqueezes") {
  const PassCheck pass("fuse_consecutive_unsqueezes", "input x: float32[2,3]; ");
  pass.fires("a = Unsqueeze(x, int64[2]{-1,1}); y = Unsqueeze(a, int64[2]{0,-3})", "Unsqueeze");
  pass.fires("opset 11; a = Unsqueeze(x, axes=[0]); y = Unsqueeze(a, axes=[2])", "Unsqueeze");
  pass.holds_back("input axes: int64[1] = {0}; a = Unsqueeze(x, axes); y = Unsqueeze(a, int64[1]{-1})");
}

TEST_CASE("fuse_consecutive_squeeze_unsqueeze") {
  const PassCheck pass("fuse_consecutive_squeeze_unsqueeze", "input x: float32[1,?,1]; ");
  pass.fires("a = Squeeze(x, int64[2]{0,-1}); b = Unsqueeze(a, int64[2]{2,0}); y = Neg(b)", "Neg");
  pass.fires("opset 11; a = Unsqueeze(x, axes=[-1]); b = Squeeze(a, axes=[3]); y = Neg(b)", "Neg");
  pass.holds_back("a = Squeeze(x, int64[1]{0}); b = Unsqueeze(a, int64[1]{-1}); y = Neg(b)");
}

TEST_CASE("fuse_consecutive_reduce_unsqueeze") {
  const PassCheck pass("fuse_consecutive_reduce_unsqueeze", "input x: float32[3,3,3]; ");
  pass.fires("r = ReduceSum(x, int64[2]{0,-1}, keepdims=0); y = Unsqueeze(r, int64[2]{2,0})", "ReduceSum");
  pass.fires("opset 13; r = ReduceMax(x, axes=[1], keepdims=0); y = Unsqueeze(r, int64[1]{-2})", "ReduceMax");
  pass.holds_back("r = ReduceSum(x, int64[1]{0}, keepdims=0); y = Unsqueeze(r, int64[1]{1})");
  pass.holds_back("r = ReduceSum(x, int64[1]{0}); y = Unsqueeze(r, int64[1]{0})");
  pass.holds_back("r = ReduceSum(x, int64[1]{0}, keepdims=0); y = Unsqueeze(r, int64[1]{0}); output y, r");
}

TEST_CASE("fuse_consecutive_reshapes") {
  const PassCheck pass("fuse_consecutive_reshapes", "input x: float32[?,2,4]; ");
  pass.fires("a = Flatten(x); b = Unsqueeze(a, int64[1]{0}); y = Reshape(b, int64[3]{0,-1,2})", "Reshape");
  pass.holds_back("input d: float32[?,?,1]; a = Squeeze(d, int64[1]{2}); y = Unsqueeze(a, int64[1]{0})");
  pass.holds_back("input e: float32[2,0]; a = Unsqueeze(e, int64[1]{0}); y = Flatten(a)");
}

TEST_CASE("fuse_consecutive_log_softmax") {
  const PassCheck pass("fuse_consecutive_log_softmax", "input x: float32[2,3,4]; ");
  pass.fires("s = Softmax(x, axis=1); y = Log(s)", "LogSoftmax");
  pass.fires("opset 11; s = Softmax(x); y = Log(s)", "LogSoftmax");
  pass.holds_back("s = Softmax(x); y = Log(s); output y, s");
}

TEST_CASE("fuse_min_max_into_clip") {
  const PassCheck pass("fuse_min_max_into_clip", "input x: float32[4,5]; ");
  pass.fires("a = Max(x, float32[]{-0.2}); y = Min(float32[1,1]{0.3}, a)", "Clip");
  pass.fires("opset 9; a = Min(x, float32[]{0.3}); y = Max(a, float32[]{-0.2})", "Clip");
  pass.holds_back("a = Min(x, float32[]{-0.2}); y = Max(a, float32[]{0.3})");
  pass.holds_back("a = Max(x, float32[]{-0.2}); y = Min(a, float32[1,1,1]{0.3})");
  pass.holds_back("a = Max(x, float32[5]{0,0,0,0,-1}); y = Min(a, float32[]{0.3})");
  pass.holds_back("a = Max(x, float32[]{-0.2}); y = Min(a, float32[]{nan})");
}

TEST_CASE("rewrite_where") {
  const PassCheck pass("rewrite_where", "input x: float32[2,3]; c = Less(x, float32[]{0}); ");
  pass.fires("n = Not(c); y = Where(n, x, float32[]{7})", "Less Where");
  pass.holds_back("y = Where(c, x, float32[]{7})");
}

TEST_CASE("adjust_add") {
  const PassCheck pass("adjust_add", "input x: float32[2,3]; ");
  CHECK(pass.fires("y = Add(float32[]{2}, x)", "Add").last_node().input(0)->name == "x");
  pass.holds_back("y = Add(x, float32[]{2})");
  pass.holds_back("y = Add(float32[]{1}, float32[]{2})");
}

}  // namespace
}  // namespace minirt::test
