// MatMul, Gemm, Einsum and Det.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/alike.h"
#include "support/node.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("MatMul takes vectors, and broadcasts batches") {
  check_outputs(R"(input m: float32[2,1,2,2]; input v: float32[2]
      column = MatMul(m, v); row = MatMul(v, m); dot = MatMul(v, v)
      batches = MatMul(m, float32[2,2,1]{1,0,0,1})
      output column, row, dot, batches)",
                {"float32[2,1,2,2]{1,2,3,4,5,6,7,8}", "float32[2]{1,10}"},
                {"float32[2,1,2]{21,43,65,87}", "float32[2,1,2]{31,42,75,86}", "float32[]{101}",
                 "float32[2,2,2,1]{1,3,2,4,5,7,6,8}"});
}

TEST_CASE("a product over nothing is zero") {
  check_outputs(
      R"(input a: float32[2,0]; input b: float32[0,2]; y = MatMul(a, b); z = Gemm(a, b, float32[2]{1,2}); output y, z)",
      {"float32[2,0]{}", "float32[0,2]{}"}, {"float32[2,2]{0}", "float32[2,2]{1,2,1,2}"});
  // The shape chooses the kernel.
  for (const auto& [rows, columns] : {std::pair(1, 3), {1, 40}, {40, 3}, {40, 40}}) {
    const std::string a = ir::text("float32[", rows, ",0]");
    const std::string b = ir::text("float32[0,", columns, "]");
    check_outputs(ir::text("input a: ", a, "; input b: ", b, "; y = MatMul(a, b); output y"), {a + "{}", b + "{}"},
                  {ir::text("float32[", rows, ",", columns, "]{0}")});
  }
}

TEST_CASE("float64 and integers keep all their digits") {
  check_outputs(R"(input a: float64[1,2]; y = MatMul(a, float64[2,1]{1,1}); output y)",
                {"float64[1,2]{1,0.0000000000009094947017729282}"}, {"float64[1,1]{1.0000000000009094947017729282}"},
                0);
  check_outputs(R"(input a: int64[2,1,2]; y = MatMul(a, int64[2]{1,-1}); output y)",
                {"int64[2,1,2]{9007199254740993,2,3,5}"}, {"int64[2,1]{9007199254740991,-2}"});
  check_outputs(R"(input a: uint32[1,2]; y = MatMul(a, uint32[2,1]{1,1}); output y)", {"uint32[1,2]{4294967290,3}"},
                {"uint32[1,1]{4294967293}"});
  check_outputs(R"(input a: int32[2,1]; g = Gemm(a, int32[2,2]{1,2,3,4}, int32[2]{-20,1}, transA=1, alpha=0.5, beta=2.0)
      y = Relu(g); output y)",
                {"int32[2,1]{2,4}"}, {"int32[1,2]{0,12}"});
}

TEST_CASE("Gemm transposes, scales, and broadcasts C") {
  check_outputs(R"(input a: float32[2,2]; const b: float32[2,2] = {1,10,100,1000}
      row = Gemm(a, b, float32[2]{1,2}, transB=1)
      column = Gemm(a, b, float32[2,1]{1,2}, transA=1, alpha=2.0, beta=0.5)
      scalar = Gemm(a, b, float32[]{1})
      dropped = Gemm(a, b, float32[]{nan}, beta=0.0)
      output row, column, scalar, dropped)",
                {"float32[2,2]{1,2,3,4}"},
                {"float32[2,2]{22,2102,44,4302}", "float32[2,2]{602.5,6020.5,805,8041}",
                 "float32[2,2]{202,2011,404,4031}", "float32[2,2]{201,2010,403,4030}"});
}

TEST_CASE("products read transposed and sliced operands where they lie") {
  check_against_reference(R"(input a: float32[5,3,7]; input b: float32[9,3,7]; const w: float32[7,20] = random
      rows = Transpose(a, perm=[1,0,2]); columns = Transpose(b, perm=[1,2,0])
      even = Slice(a, int64[1]{0}, int64[1]{5}, int64[1]{0}, int64[1]{2})
      p = MatMul(rows, columns); q = MatMul(rows, w); r = MatMul(even, w)
      output p, q, r)");
}

TEST_CASE("a fused bias and residual may have any shapes that broadcast") {
  for (const char* type : {"float32", "float64"}) {
    for (const char* bias : {"[5]", "[1,1,5]", "[3,1]", "[4,1,1,5]"}) {
      for (const char* residual : {"[2,3,5]", "[3,5]", "[2,3,1]", "[4,2,3,5]"}) {
        check_against_reference(
            ir::text("input x: ", type, "[2,3,4]; input z: ", type, residual, "; const w: ", type,
                     "[4,5] = random; const b: ", type, bias,
                     " = random; p = MatMul(x, w); q = Add(p, b); t = Tanh(q); s = Add(t, z); y = Relu(s); output y"));
      }
    }
  }
}

TEST_CASE("factors that do not fit are refused") {
  check_refused("input a: float32[2,3]; y = MatMul(a, a); output y", "3 columns meet 2 rows");
  check_refused("input a: float32[]; y = MatMul(a, a); output y", "a scalar is not a matrix");
  check_refused("input a: float32[1,2,2]; y = Gemm(a, a); output y", "must have rank 2");
  check_refused("input a: float32[1,1]; y = Gemm(a, a, float32[3]{1}); output y", "does not broadcast to the product");
  check_refused("input a: float32[2,2]; y = MatMul(a, int32[2,2]{1}); output y", "is int32");
}

TEST_CASE("Einsum on one operand: diagonals, sums and implicit results") {
  check_outputs(R"(input x: int32[2,2,2]
      diagonal = Einsum(x, equation="iji->ji"); trace = Einsum(x, equation="...ii")
      sorted = Einsum(x, equation="b a C"); sum = Einsum(x, equation="i...->i")
      output diagonal, trace, sorted, sum)",
                {"int32[2,2,2]{1,2,3,4,5,6,7,8}"},
                {"int32[2,2]{1,6,3,8}", "int32[2]{5,13}", "int32[2,2,2]{1,5,3,7,2,6,4,8}", "int32[2]{10,26}"});
}

TEST_CASE("Einsum on several operands") {
  check_outputs(
      R"(input a: float32[2,3]; input b: float32[3,2]; input c: float32[2]
      chain = Einsum(a, b, c, equation="ij,jk,k->i"); outer = Einsum(c, a, equation="i,jk->ki")
      shared = Einsum(a, b, c, equation="ij,ji,i->j")
      output chain, outer, shared)",
      {"float32[2,3]{0.3,0.2,0.1,0.8,0.8,-0.1}", "float32[3,2]{0.6,0,0,-0.5,0,-0.4}", "float32[2]{0.1,0.8}"},
      {"float32[2]{-0.094, -0.24}", "float32[3,2]{0.11, 0.88, 0.1, 0.8, 0, 0}", "float32[3]{0.018, -0.32, 0.032}"});
  check_alike(R"(input q: float32[2,5,3,4]; input k: float32[1,6,3,4]
      e = Einsum(q, k, equation="...ihd,...jhd->...hij")
      a = Transpose(q, perm=[0,2,1,3]); b = Transpose(k, perm=[0,2,3,1]); m = MatMul(a, b)
      output e, m)");
}

TEST_CASE("a bad equation is refused") {
  const auto refused = [](const char* equation, const char* words) {
    check_refused(ir::text("input a: float32[2,3]; y = Einsum(a, a, equation=\"", equation, "\"); output y"), words);
  };
  refused("ij->i", "has 1 operands, but the node has 2");
  refused("ij,i.j", "stray '.'");
  refused("ij,ij->k", "'k' must occur in an operand");
  refused("ij,ij->ii", "only once in the result");
  refused("ij,ijk", "gives it 3 axes");
  refused("ij,jk", "must have length 3");
  refused("ii,jk", "no diagonal");
}

TEST_CASE("Det pivots, and finds singular matrices") {
  check_outputs(R"(input x: float32[3,3,3]; y = Det(x); output y)",
                {"float32[3,3,3]{0,2,0,3,0,0,0,0,4, 1,2,3,2,4,6,1,0,1, 2,-1,0,-1,2,-1,0,-1,2}"},
                {"float32[3]{-24,0,4}"});
  check_refused("input x: float32[2,3]; y = Det(x); output y", "square");
}

TEST_CASE("from opset 29 on, Gemm's first operand has any rank") {
  const char* b = "float32[2,1]{1,10}";
  check_node("Gemm(a, b, transA=1)", {"float32[2]{1,2}", b}, {"float32[1]{21}"});
  check_node("p = Gemm(a, b, c, transA=1); Relu(p)", {"float32[2,2,1]{1,2,-3,-4}", b, "float32[1]{100}"},
             {"float32[2,1,1]{121,57}"});
  check_node("t = Transpose(a); Gemm(t, b)", {"float32[2,1,2]{1,2,3,4}", b}, {"float32[2,1,1]{31,42}"});
  check_node_refused("opset 28; Gemm(a, b)", {"float32[1,1,2]{1}", b}, "must have rank 2");
}

TEST_CASE("GroupedMatMul multiplies each row by the groups that it chose") {
  check_node("GroupedMatMul(a, b, c, d)",
             {"float32[2,2]{1,2,3,4}", "float32[3,2,1]{1,0,0,1,1,1}", "int32[2,2]{2,0,2,2}", "float32[3,1]{10,20,30}"},
             {"float32[2,2,1]{33,11,37,37}"});
  check_node("GroupedMatMul(a, b, c, transB=1)", {"float64[1,2]{1,2}", "float64[2,1,2]{1,0,5,7}", "int64[1,1]{1}"},
             {"float64[1,1,1]{19}"});
  check_node("GroupedMatMul(a, b, c)", {"float32[1,0]{}", "float32[2,0,1]{}", "int64[1,1]{1}"}, {"float32[1,1,1]{0}"});
  check_node_refused("GroupedMatMul(a, b, c)", {"float32[1,1]{1}", "float32[2,1,1]{1}", "int64[1,1]{-1}"},
                     "group index -1");
  // Tiles that are full and tiles that are not, against one product for each row.
  check_outputs(R"(const x: float32[200,9] = random; const w: float32[3,9,21] = random
      input choices: int64[200,1]; y = GroupedMatMul(x, w, choices)
      rows = Reshape(x, int64[4]{200,1,1,9}); picked = Gather(w, choices); products = MatMul(rows, picked)
      expected = Reshape(products, int64[3]{200,1,21}); error = Sub(y, expected); size = Abs(error)
      worst = ReduceMax(size, keepdims=0); close = Less(worst, float32[]{1e-5}); output close)",
                {"int64[200,1] random(0, 2)"}, {"bool[]{1}"});
}

}  // namespace
}  // namespace minirt::test
