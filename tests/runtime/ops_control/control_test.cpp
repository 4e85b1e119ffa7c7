// If, Loop, Scan, sequences and optionals.

#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

constexpr std::string_view kBranches = R"(
  input c: bool[]
  input x: float32[2]
  n = Neg(x)
  b = If(c, then_branch={ t = Concat(n, x, axis=0); output t }, else_branch={ output n })
  y = Add(b, float32[]{1})
  output y
)";

TEST_CASE("If takes either branch, each with shapes of its own") {
  check_outputs(kBranches, {"bool[]{1}", "float32[2]{1,2}"}, {"float32[4]{0,-1,2,3}"});
  check_outputs(kBranches, {"bool[]{0}", "float32[2]{1,2}"}, {"float32[2]{0,-1}"});
}

TEST_CASE("one Session follows a changing condition") {
  Session session = *Session::create(load(kBranches));
  for (const int condition : {1, 0, 0, 1}) {
    const Tensors y = run(session, {ir::Tensor::scalar(DType::Bool, condition), parse_tensor("float32[2]{3}")});
    CHECK(difference(y[0], parse_tensor(condition != 0 ? "float32[4]{-2,-2,4,4}" : "float32[2]{-2}")) == "");
  }
}

TEST_CASE("a condition on shapes costs nothing, and the other branch may be invalid") {
  CHECK(planned_operations(R"(
    input x: float32[?]
    n = Size(x); c = Equal(n, int64[]{3})
    y = If(c, then_branch={ t = Relu(x); output t }, else_branch={ e = Reshape(x, int64[1]{7}); output e })
    output y)") == "Relu");
}

TEST_CASE("If refuses what does not fit") {
  check_refused("input c: bool[2]; y = If(c, then_branch={ output c }, else_branch={ output c }); output y",
                "single bool");
  check_refused("input c: bool[]; y = If(c, then_branch={ output c }); output y", "else_branch");
  check_refused("input c: bool[]; y = If(c, then_branch={ output c, c }, else_branch={ output c }); output y",
                "a branch gives 2");
}

std::string doubling_loop(std::string_view arguments) {
  return ir::text(R"(
    input trips: int64[]
    input go: bool[]
    input x: float32[1]
    limit = Mul(x, float32[]{8})
    last, all = Loop()",
                  arguments, R"(, x, body={
      input i: int64[]; input on: bool[]; input v: float32[1]
      d = Add(v, v); more = Less(d, limit); k = Identity(i)
      output more, d, k })
    output last, all)");
}

TEST_CASE("Loop ends at its trip count or its condition") {
  const auto check_loop = [](std::string_view arguments, std::string_view trips, std::string_view go,
                             const Literals& expected) {
    check_outputs(doubling_loop(arguments), {trips, go, "float32[1]{1}"}, expected);
  };
  check_loop("trips, go", "int64[]{2}", "bool[]{1}", {"float32[1]{4}", "int64[2]{0,1}"});
  check_loop("trips, go", "int64[]{9}", "bool[]{1}", {"float32[1]{8}", "int64[3]{0,1,2}"});
  check_loop("trips, go", "int64[]{9}", "bool[]{0}", {"float32[1]{1}", "int64[0]{}"});
  check_loop("_, go", "int64[]{0}", "bool[]{1}", {"float32[1]{8}", "int64[3]{0,1,2}"});
  check_loop("trips, _", "int64[]{2}", "bool[]{0}", {"float32[1]{4}", "int64[2]{0,1}"});
  check_loop("trips, _", "int64[]{5}", "bool[]{0}", {"float32[1]{8}", "int64[3]{0,1,2}"});
}

TEST_CASE("the counter and the condition have the ranks that the body declares") {
  check_outputs(R"(
    input x: float32[3]
    picked, conditions = Loop(int64[1]{2}, bool[1]{1}, body={
      input i: int64[1]; input on: bool[1,1]; p = Gather(x, i); output on, p, on })
    output picked, conditions)",
                {"float32[3]{7,8,9}"}, {"float32[2,1]{7,8}", "bool[2,1,1]{1,1}"});
}

TEST_CASE("what a loop of no trips stacks has the shape that its body implies") {
  check_outputs(R"(
    input trips: int64[]; input x: float32[?,4]
    rows, flipped = Loop(trips, _, body={
      input i: int64[]; input on: bool[]
      row = Gather(x, i); s = Shape(x); t = Gather(s, int64[2]{1,0}); f = Reshape(x, t); output on, row, f })
    output rows, flipped)",
                {"int64[]{0}", "float32[3,4]{1}"}, {"float32[0,4]{}", "float32[0,4,3]{}"});
  check_outputs(R"(
    input x: float32[?,?]
    y = Scan(x, num_scan_inputs=1, body={ input row: float32; twice = Concat(row, row, axis=0); output twice })
    output y)",
                {"float32[0,3]{}"}, {"float32[0,6]{}"});
}

TEST_CASE("a value that a loop passes on, or extends along any axis, comes out whole") {
  check_outputs(
      R"(
    input x: float32[2,1]
    same, longer, sums = Loop(int64[]{5}, _, x, x, body={
      input i: int64[]; input on: bool[]; input kept: float32[2,1]; input grown: float32[2,?]
      f = Cast(i, to=1); column = Add(kept, f); more = Concat(grown, column, axis=1)
      sum = ReduceSum(grown, keepdims=0); output on, kept, more, sum })
    output same, longer, sums)",
      {"float32[2,1]{10,20}"},
      {"float32[2,1]{10,20}", "float32[2,6]{10,10,11,12,13,14,20,20,21,22,23,24}", "float32[5]{30,60,92,126,162}"});
}

TEST_CASE("sequences that share a start do not see each other's changes") {
  check_outputs(R"(
    input x: float32[1]
    n = Neg(x); e = Add(x, x); base = SequenceConstruct(x); a = SequenceInsert(base, n); b = SequenceInsert(base, e)
    c = SequenceErase(a); d = SequenceInsert(c, e, int64[]{0})
    ya = ConcatFromSequence(a, axis=0); yb = ConcatFromSequence(b, axis=0); yd = ConcatFromSequence(d, axis=0)
    output ya, yb, yd)",
                {"float32[1]{3}"}, {"float32[2]{3,-3}", "float32[2]{3,6}", "float32[2]{6,3}"});
}

TEST_CASE("carried values may grow and swap, in nested loops") {
  check_outputs(R"(
    input x: float16[1]
    a, b = Loop(int64[]{2}, _, x, x, body={
      input i: int64[]; input on: bool[]; input p: float16[?]; input q: float16[?]
      grown = Loop(int64[]{2}, _, p, body={
        input j: int64[]; input inner_on: bool[]; input r: float16[?]
        n = Neg(r); s = Concat(x, n, axis=0); output inner_on, s })
      output on, q, grown })
    output a, b)",
                {"float16[1]{1}"}, {"float16[3]{1,-1,1}", "float16[3]{1,-1,1}"});
}

TEST_CASE("a scan output must keep its shape") {
  check_refused(R"(
    input x: float32[1]
    last, all = Loop(int64[]{2}, _, x, body={
      input i: int64[]; input on: bool[]; input v: float32[?]
      d = Concat(v, v, axis=0); output on, d, d })
    output all)",
                "changes from float32[2] to float32[4]");
}

constexpr std::string_view kSumBody = "body={ input s: float32[2]; input e: float32[2]; t = Add(s, e); output t, t }";

TEST_CASE("Scan walks any axis in either direction") {
  const Literals inputs{"float32[2]{0,100}", "float32[2,3]{1,2,3,4,5,6}"};
  const auto scan = [](std::string_view attributes) {
    return ir::text("input first: float32[2]; input x: float32[2,3]\n",
                    "last, all = Scan(first, x, num_scan_inputs=1, scan_input_axes=[-1], ", attributes, kSumBody,
                    "); output last, all");
  };
  check_outputs(scan(""), inputs, {"float32[2]{6,115}", "float32[3,2]{1,104,3,109,6,115}"});
  check_outputs(scan("scan_input_directions=[1], scan_output_axes=[1], scan_output_directions=[1], "), inputs,
                {"float32[2]{6,115}", "float32[2,3]{6,5,3,115,111,106}"});
}

TEST_CASE("Scan at opset 8 has batches, padded to the longest") {
  check_outputs(
      ir::text("opset 8; input first: float32[2,2]; input x: float32[2,2,2]\n",
               "last, all = Scan(int64[2]{2,1}, first, x, num_scan_inputs=1, ", kSumBody, "); output last, all"),
      {"float32[2,2]{0}", "float32[2,2,2]{1,2,3,4,5,6,7,8}"},
      {"float32[2,2]{4,6,5,6}", "float32[2,2,2]{1,2,4,6,5,6,0,0}"});
}

TEST_CASE("Scan refuses inputs of different lengths") {
  check_refused(ir::text("input a: float32[3,2]; input b: float32[4,2]; y = Scan(a, b, num_scan_inputs=2, ", kSumBody,
                         "); output y"),
                "does not match");
}

TEST_CASE("sequences are values: changing one leaves the original") {
  check_outputs(R"(
    input a: int32[1]; input b: int32[2]
    s = SequenceConstruct(a, b); t = SequenceInsert(s, b, int64[]{-2}); u = SequenceErase(t)
    joined = ConcatFromSequence(u, axis=0); second = SequenceAt(s, int32[]{-1}); count = SequenceLength(t)
    output joined, second, count)",
                {"int32[1]{1}", "int32[2]{2,3}"}, {"int32[3]{2,3,1}", "int32[2]{2,3}", "int64[]{3}"});
}

TEST_CASE("a tensor splits into a sequence and stacks again") {
  const Literals x{"float32[2,3]{1,2,3,4,5,6}"};
  check_outputs(
      "input x: float32[2,3]; s = SplitToSequence(x, axis=1, keepdims=0); y = ConcatFromSequence(s, axis=0, "
      "new_axis=1); output y",
      x, {"float32[3,2]{1,4,2,5,3,6}"});
  check_outputs(
      "input x: float32[2,3]; s = SplitToSequence(x, int64[]{2}, axis=-1); y = SequenceAt(s, int64[]{1}); output y", x,
      {"float32[2,1]{3,6}"});
  check_refused("input x: float32[2,3]; s = SplitToSequence(x, int64[2]{1,2}); y = SequenceLength(s); output y",
                "does not add up");
  check_refused("input x: float32[2,3]; s = SplitToSequence(x); y = SequenceAt(s, int64[]{2}); output y", "position 2");
  check_refused("input x: float32[2,3]; s = SplitToSequence(x); y = Relu(s); output y", "must be a tensor");
}

TEST_CASE("keepdims=0 drops the axis beside a scalar split of 1, as PyTorch's unbind needs, and beside no other") {
  const auto check_last = [](std::string_view arguments, std::string_view expected) {
    check_outputs(ir::text("input x: float32[2,3]; s = SplitToSequence(x, ", arguments,
                           ", axis=1); y = SequenceAt(s, int64[]{-1}); output y"),
                  {"float32[2,3]{1,2,3,4,5,6}"}, {expected});
  };
  check_last("int64[]{1}, keepdims=0", "float32[2]{3,6}");
  check_last("int64[]{1}", "float32[2,1]{3,6}");
  check_last("int64[]{2}, keepdims=0", "float32[2,1]{3,6}");
  check_last("int64[3]{1,1,1}, keepdims=0", "float32[2,1]{3,6}");
}

TEST_CASE("a loop builds a sequence, and SequenceMap maps it") {
  check_outputs(R"(
    input x: float32[1]
    empty = SequenceEmpty()
    built = Loop(int64[]{3}, _, empty, body={
      input i: int64[]; input on: bool[]; input s: sequence<float32>
      f = Cast(i, to=1); e = Add(x, f); t = SequenceInsert(s, e); output on, t })
    mapped = SequenceMap(built, x, body={ input a: float32[1]; input b: float32[1]; p = Mul(a, b); output p })
    y = ConcatFromSequence(mapped, axis=0); output y)",
                {"float32[1]{2}"}, {"float32[3]{4,6,8}"});
}

TEST_CASE("SequenceMap refuses sequences of unequal length, even if one is empty") {
  const auto check = [](std::string_view sequences, std::string_view lengths) {
    check_refused(ir::text(R"(
      input x: float32[1]; none = SequenceEmpty(); one = SequenceConstruct(x); two = SequenceConstruct(x, x)
      mapped = SequenceMap()",
                           sequences, R"(, body={ input a: float32[1]; input b: float32[1]; p = Mul(a, b); output p })
      y = SequenceLength(mapped); output y)"),
                  ir::text("its sequences have the lengths ", lengths));
  };
  check("two, one", "2 and 1");
  check("one, two", "1 and 2");
  check("one, none", "1 and 0");
  check("none, one", "0 and 1");
}

TEST_CASE("SequenceMap gives the type that its body computes, whatever that declares") {
  check_outputs(R"(
    input x: int8[2]; s = SequenceConstruct(x, x)
    mapped = SequenceMap(s, body={ input a: int8[2]; n = Neg(a); output n: float64[2] })
    y = ConcatFromSequence(mapped, axis=0); output y)",
                {"int8[2]{1,2}"}, {"int8[4]{-1,-2,-1,-2}"});
}

TEST_CASE("optionals hold tensors and sequences") {
  check_outputs(R"(
    input x: float32[2]
    o = Optional(x); has = OptionalHasElement(o); y = OptionalGetElement(o); absent = OptionalHasElement()
    s = SequenceConstruct(x, x); p = Optional(s); t = OptionalGetElement(p); n = SequenceLength(t)
    output has, y, absent, n)",
                {"float32[2]{1,2}"}, {"bool[]{1}", "float32[2]{1,2}", "bool[]{0}", "int64[]{2}"});
}

}  // namespace
}  // namespace minirt::test
