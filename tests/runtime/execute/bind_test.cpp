// A Session that has met other shapes gives what a new one would.

#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/run.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

/// Runs one Session through all the inputs, twice, beside a new unoptimized one for each.
void check_history(const std::string& graph, const std::vector<Tensors>& history) {
  INFO(graph);
  const Model reference = load(graph, reference_options());
  Session session = *Session::create(load(graph), {.threads = 2});
  for (std::size_t step = 0; step < 2 * history.size(); ++step) {
    const Tensors& inputs = history[step % history.size()];
    const Tensors expected = run(reference, inputs);
    const Tensors got = run(session, inputs);
    for (std::size_t i = 0; i < got.size(); ++i) {
      INFO("output ", i, " of step ", step, " at ", ir::text(inputs[0].shape()));
      REQUIRE(difference(got[i], expected[i]) == "");
    }
  }
}

ir::Tensor random_tensor(const ir::Shape& shape) { return parse_tensor(ir::text("float32", shape, " random")); }

std::vector<Tensors> at_shapes(const std::vector<ir::Shape>& shapes) {
  std::vector<Tensors> history;
  history.reserve(shapes.size());
  for (const ir::Shape& shape : shapes) history.push_back({random_tensor(shape)});
  return history;
}

/// A random chain of views, joins and shape arithmetic that takes any tensor of three axes.
std::string random_open_graph(Random& random) {
  std::string graph = "input t0: float32[?,?,?]\n";
  for (int i = 1; i <= 8; ++i) {
    const std::string x = ir::text("t", random.integer(std::max(0, i - 3), i - 1));
    const auto axis = random.integer(0, 2);
    const auto name = [&](const char* stem) { return ir::text(stem, i); };
    const auto slice = [&](const std::string& of, std::int64_t start, std::int64_t end, std::int64_t step) {
      return ir::text("Slice(", of, ", int64[1]{", start, "}, int64[1]{", end, "}, int64[1]{", axis, "}, int64[1]{",
                      step, "})");
    };
    std::string node = ir::text("Neg(", x, ")");
    switch (random.integer(0, 9)) {
      case 0:
        node = ir::text("Transpose(", x, ", perm=", ir::Dims{axis, (axis + 2) % 3, (axis + 1) % 3}, ")");
        break;
      case 1:
        graph += ir::text(name("s"), " = Shape(", x, "); ", name("u"), " = Gather(", name("s"), ", int64[3]{", axis,
                          ",", (axis + 1) % 3, ",", (axis + 2) % 3, "})\n");
        node = ir::text("Reshape(", x, ", ", name("u"), ", allowzero=1)");
        break;
      case 2:
        node = random.chance(0.5F) ? slice(x, -1, -1000, -1) : slice(x, 0, 1000, 2);
        break;
      case 3:
        node = slice(x, random.integer(0, 1), random.integer(2, 4), 1);
        break;
      case 4:
      case 5:
        graph += ir::text(name("u"), " = Abs(", x, ")\n");
        node = ir::text("Concat(", x, ", ", name("u"), ", axis=", axis, ")");
        break;
      case 6:
        graph += ir::text(name("u"), " = ", slice(x, 0, 2, 1), "; ", name("v"), " = ", slice(x, 2, 1000, 1), "; ",
                          name("w"), " = Sin(", name("u"), ")\n");
        node = ir::text("Concat(", name("u"), ", ", name("v"), ", ", name("w"), ", axis=", axis, ")");
        break;
      case 7:
        graph += ir::text(name("s"), " = Shape(", x, "); ", name("u"), " = Gather(", name("s"), ", int64[]{2}); ",
                          name("v"), " = Range(int64[]{0}, ", name("u"), ", int64[]{1}); ", name("w"), " = Cast(",
                          name("v"), ", to=1)\n");
        node = ir::text("Add(", x, ", ", name("w"), ")");
        break;
      case 8:
        node = ir::text("Softmax(", x, ", axis=", axis, ")");
        break;
      default:
        break;
    }
    graph += ir::text(name("t"), " = ", node, "\n");
  }
  return graph + "output t8, t7, t6, t3";
}

TEST_CASE("views, embedded Concats and shape arithmetic follow random shapes") {
  Random random(5);
  for (int graph = 0; graph < 120; ++graph) {
    std::vector<ir::Shape> shapes(8);
    for (ir::Shape& shape : shapes) {
      for (int axis = 0; axis < 3; ++axis) shape.push_back(random.integer(random.chance(0.2F) ? 0 : 2, 6));
    }
    check_history(random_open_graph(random), at_shapes(shapes));
  }
}

TEST_CASE("a slice that covered its tensor at first is no longer written in place once it does not") {
  check_history("input x: float32[?]; n = Neg(x); y = Slice(n, int64[1]{0}, int64[1]{3}); output y",
                at_shapes({{3}, {400}, {2}}));
}

TEST_CASE("a branch on a shape follows it") {
  check_history(R"(
    input x: float32[?]
    n = Size(x); long = Greater(n, int64[]{3})
    y = If(long, then_branch={ t = Neg(x); output t }, else_branch={ e = Concat(x, x, axis=0); output e })
    z = Exp(y); output z)",
                at_shapes({{2}, {5}, {3}, {4}}));
}

TEST_CASE("what follows from shapes crosses from one stage to the next") {
  check_history(R"(
    input x: float32[?,?]
    s = Shape(x); mask = ConstantOfShape(s, value=float32[1]{2}); r = Relu(x); i = NonZero(r)
    f = Cast(i, to=1); total = ReduceSum(f); m = Mul(mask, total); flipped = Gather(s, int64[2]{1,0})
    y = Reshape(m, flipped); j = NonZero(mask); output y, r, j)",
                at_shapes({{2, 3}, {3, 2}, {4, 5}, {2, 3}}));
}

TEST_CASE("a slice that only moves within what follows from shapes is new to the next stage") {
  const auto after = [](std::int64_t past) { return Tensors{parse_tensor("float32[9]{1}"), random_tensor({past})}; };
  check_history(R"(
    input x: float32[?]; input past: float32[?]
    n = Size(x); all = Range(int64[]{0}, n, int64[]{1}); first = Shape(past); last = Add(first, int64[1]{2})
    part = Slice(all, first, last); i = NonZero(x); count = Size(i); y = Mul(part, count); output y)",
                {after(2), after(3), after(5)});
}

TEST_CASE("a slice of a weight follows the shape that it is taken for") {
  for (const char* dtype : {"float32", "float16"}) {
    check_history(ir::text(R"(
      input x: float32[?,?]; const table: )",
                           dtype, R"([40,120] = random
      n = Shape(x, start=1); part = Slice(table, int64[1]{0}, n, int64[1]{0}); w = Cast(part, to=1)
      y = MatMul(x, w); output y)"),
                  at_shapes({{2, 3}, {5, 40}, {9, 7}}));
  }
}

TEST_CASE("convolutions change their method, and their scratch memory, with the image") {
  check_history(R"(
    input x: float32[1,32,?,?]; const w: float32[32,32,3,3] = random(-0.1, 0.1); const d: float32[32,1,3,3] = random
    c = Conv(x, w, pads=[1,1,1,1]); e = Conv(c, d, group=32, pads=[1,1,1,1]); j = Concat(c, e, axis=1)
    y = Resize(j, _, float32[4]{1,1,0.5,2}, mode="linear"); output y)",
                at_shapes({{1, 32, 2, 2}, {1, 32, 20, 24}, {1, 32, 3, 5}, {1, 32, 8, 8}}));
}

TEST_CASE("a result that outgrows the limit for folding is computed in the run") {
  check_history(R"(
    input x: float32[?]
    n = Shape(x); square = Concat(n, n, axis=0); ones = ConstantOfShape(square, value=float32[1]{1})
    sums = ReduceSum(ones, int64[1]{0}, keepdims=0); y = Add(x, sums); output y)",
                at_shapes({{5}, {1100}, {7}}));
}

TEST_CASE("a shape that a node refuses is reported by its name, and leaves the Session usable") {
  Session session = *Session::create(load("input x: float32[?]; pairs = Reshape(x, int64[2]{-1,2}); output pairs"));
  CHECK(run(session, {random_tensor({4})}).at(0).shape() == ir::Shape{2, 2});
  check_fails([&] { run(session, {random_tensor({5})}); }, "node 'pairs' (Reshape)");
  CHECK(run(session, {random_tensor({6})}).at(0).shape() == ir::Shape{3, 2});
}

TEST_CASE("a seeded generator does not start again at a new shape") {
  Session session = *Session::create(load("input x: float32[?]; y = RandomUniformLike(x, seed=1.0); output y"));
  const double first = run(session, {random_tensor({2})}).at(0).to_doubles()[0];
  CHECK(run(session, {random_tensor({3})}).at(0).to_doubles()[0] != first);
}

}  // namespace
}  // namespace minirt::test
