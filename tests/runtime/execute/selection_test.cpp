// What selection turns into views, constants and stages.

#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

constexpr std::string_view kImage = R"(
  input x: float32[2,4,3,5]
  const w: float32[4,4,1,1] = random
  const v: float32[4,4,1,1] = random
  const half: float32[2,2,1,1] = random
)";

/// Compares with a graph in which every node reads copies, so that nothing can alias.
void check_against_unaliased(const std::string& graph) {
  const ir::Model parsed = parse_model(graph);
  const Model model = load(parsed.clone());
  const Tensors inputs = random_inputs(model);

  ir::Model separate = parsed.clone();
  std::vector<ir::Node*> nodes;
  for (ir::Node& node : separate.graph->nodes()) nodes.push_back(&node);
  for (ir::Node* node : nodes) {
    for (std::size_t i = 0; i < node->inputs().size(); ++i) {
      if (node->input(i)->type.dtype == DType::Int64) continue;
      // A detour through float64 is a copy that selection cannot see through.
      ir::Value* value = node->input(i);
      for (const DType dtype : {DType::Float64, DType::Float32}) {
        ir::Node& cast = separate.graph->add_node("Cast", ir::kLatestOpset, {value}, node);
        cast.attributes.set({"to", static_cast<int>(dtype)});
        value = cast.add_output("detour");
      }
      node->set_input(i, value);
    }
  }
  const Tensors expected = run(load(std::move(separate), reference_options()), inputs);
  const Tensors got = run(model, inputs);
  INFO(graph);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(difference(got[i], expected[i]) == "");
}

void check_plan(std::string_view body, std::string_view operations) {
  const std::string graph = ir::text(kImage, body);
  CHECK(planned_operations(graph, {.isa = "reference"}) == operations);
  check_against_unaliased(graph);
}

TEST_CASE("a network changes layout only at its ends") {
  check_plan("a = Conv(x, w); b = MaxPool(a, kernel_shape=[2,2]); c = Mul(b, b); y = Conv(c, v); output y",
             "Copy Conv MaxPool Mul Conv Copy");
}

TEST_CASE("the transposes of a channels-last export cost nothing") {
  CHECK(planned_operations(R"(
    input x: float32[1,3,5,4]
    const w: float32[6,4,1,1] = random
    t = Transpose(x, perm=[0,3,1,2]); c = Conv(t, w); y = Transpose(c, perm=[0,2,3,1]); output y)",
                           {.isa = "reference"}) == "Conv");
}

TEST_CASE("producers write straight into a Concat") {
  check_plan("a = Conv(x, w); b = Conv(x, v); y = Concat(a, b, axis=1); output y", "Copy Conv Conv Copy");
  check_plan(
      "a = Conv(x, w); b = Conv(a, v); c = Concat(a, b, axis=1); d = Conv(b, w); y = Concat(d, c, axis=1); output y",
      "Copy Conv Conv Conv Copy");
}

TEST_CASE("the parts of a Split move into a Concat together") {
  check_plan(
      "c = Conv(x, w); a, b = Split(c, int64[2]{2,2}, axis=1); d = Conv(b, half); y = Concat(a, b, d, axis=1); output "
      "y",
      "Copy Conv Conv Copy");
}

TEST_CASE("a Concat copies what cannot move into it") {
  SUBCASE("parts out of order") {
    check_plan("c = Conv(x, w); a, b = Split(c, int64[2]{2,2}, axis=1); y = Concat(b, a, axis=1); output y",
               "Copy Conv Concat Concat Copy");
  }
  SUBCASE("an input listed twice") {
    check_plan("a = Conv(x, w); y = Concat(a, a, axis=1); output y", "Copy Conv Concat Copy");
  }
  SUBCASE("an input that another step needs without gaps") {
    check_plan("a = Conv(x, w); s = Softmax(a, axis=1); b = Conv(s, v); y = Concat(a, b, axis=1); output y",
               "Copy Conv Softmax Conv Concat Copy");
  }
}

/// A random chain of views, kernels and joins.
std::string random_view_graph(Random& random) {
  std::string graph = "input t0: float32[2,3,4]\n";
  std::vector<ir::Shape> shapes{{2, 3, 4}};
  for (int i = 1; i <= 10; ++i) {
    const auto from = random.integer(std::max(0, i - 3), i - 1);
    ir::Shape shape = shapes[from];
    const auto axis = random.integer(0, 2);
    std::string node = ir::text("Neg(t", from, ")");
    switch (random.integer(0, 6)) {
      case 0: {
        const ir::Dims order{axis, (axis + 2) % 3, (axis + 1) % 3};
        node = ir::text("Transpose(t", from, ", perm=", order, ")");
        shape = shape.permuted(order);
        break;
      }
      case 1:
        std::swap(shape[axis], shape[(axis + 1) % 3]);
        node = ir::text("Reshape(t", from, ", int64[3]{", shape[0], ",", shape[1], ",", shape[2], "})");
        break;
      case 2: {
        const int step = random.chance(0.5F) ? -1 : 2;
        node = ir::text("Slice(t", from, ", int64[1]{", step < 0 ? -1 : 0, "}, int64[1]{", step * 1000, "}, int64[1]{",
                        axis, "}, int64[1]{", step, "})");
        shape[axis] = step < 0 ? shape[axis] : (shape[axis] + 1) / 2;
        break;
      }
      case 3:
      case 4:
        graph += ir::text("u", i, " = Abs(t", from, ")\n");
        node = ir::text("Concat(t", from, ", u", i, ", axis=", axis, ")");
        shape[axis] *= 2;
        break;
      default:
        break;
    }
    graph += ir::text("t", i, " = ", node, "\n");
    shapes.push_back(shape);
  }
  return graph + "output t10, t9, t8, t4";
}

TEST_CASE("views and embedded Concats agree with copies on random graphs") {
  Random random(11);
  for (int i = 0; i < 150; ++i) check_against_unaliased(random_view_graph(random));
}

TEST_CASE("shape arithmetic is done while planning") {
  CHECK(planned_operations(R"(
    input x: float32[?,?,?]
    r = Relu(x); s = Shape(r); a = Gather(s, int64[1]{0}); b = Gather(s, int64[1]{2}); n = Mul(a, b)
    t = Concat(n, int64[1]{-1}, axis=0); y = Reshape(r, t); output y)") == "Relu");
}

TEST_CASE("outputs that alias an input, a constant or each other are all delivered") {
  check_outputs(
      "input x: float32[2]; const c: float32[1] = {7}; r = Relu(x); v = Reshape(r, int64[2]{2,1}); output x, c, r, v, "
      "r",
      {"float32[2]{-1,2}"},
      {"float32[2]{-1,2}", "float32[1]{7}", "float32[2]{0,2}", "float32[2,1]{0,2}", "float32[2]{0,2}"});
}

void check_runs_on_one_session(std::string_view graph, const std::vector<std::pair<Literals, std::string_view>>& runs) {
  Session session = *Session::create(load(graph), {.threads = 1});
  for (int round = 0; round < 2; ++round) {
    for (const auto& [literals, expected] : runs) {
      Tensors inputs;
      for (const std::string_view literal : literals) inputs.push_back(parse_tensor(literal));
      CHECK(difference(run(session, inputs).at(0), parse_tensor(expected)) == "");
    }
  }
}

TEST_CASE("a fed shape is planned for its value") {
  check_runs_on_one_session(
      "input x: float32[4]; input s: int64[2]; n = Neg(x); r = Reshape(n, s); y = ReduceSum(r, int64[1]{1}); output y",
      {{{"float32[4]{1,2,3,4}", "int64[2]{2,2}"}, "float32[2,1]{-3,-7}"},
       {{"float32[4]{1,2,3,5}", "int64[2]{1,4}"}, "float32[1,1]{-11}"},
       {{"float32[4]{0,0,1,1}", "int64[2]{2,2}"}, "float32[2,1]{0,-2}"}});
}

TEST_CASE("sizes that depend on data are planned as they turn out") {
  check_runs_on_one_session(
      "input x: float32[?]; d = Add(x, x); i = NonZero(x); g = Gather(d, i); y = Neg(g); output y",
      {{{"float32[3]{1,0,2}"}, "float32[1,2]{-2,-4}"},
       {{"float32[3]{0,0,0}"}, "float32[1,0]{}"},
       {{"float32[3]{0,5,3}"}, "float32[1,2]{-10,-6}"},
       {{"float32[1]{4}"}, "float32[1,1]{-8}"}});
}

TEST_CASE("a fed value and a shape may both change at every run") {
  Session session =
      *Session::create(load("input x: float32[?]; input n: int64[1]; t = Tile(x, n); y = ReduceSum(t); output y"));
  for (int i = 0; i < 500; ++i) {
    const std::int64_t length = 1 + (i / 20 % 21);
    const std::int64_t repeats = 1 + (i % 19);
    const Tensors inputs{parse_tensor(ir::text("float32[", length, "]{1}")),
                         parse_tensor(ir::text("int64[1]{", repeats, "}"))};
    REQUIRE(run(session, inputs).at(0).to_double() == length * repeats);
  }
}

TEST_CASE("float16 is computed in float32, and narrow integers still wrap") {
  CHECK(planned_operations("input x: float16[4]; a = Exp(x); b = Sqrt(a); y = Neg(b); output y") ==
        "Copy Exp+Sqrt+Neg Copy");
  check_outputs("input x: uint8[2]; a = Add(x, x); y = Div(a, uint8[]{2}); output y", {"uint8[2]{200,3}"},
                {"uint8[2]{72,3}"});
}

TEST_CASE("a tensor beyond the memory limit is refused by its node's name") {
  check_refused("input x: float32[1]; huge = Expand(x, int64[2]{1000000,1000000}); output huge",
                "node 'huge' (Expand)");
}

}  // namespace
}  // namespace minirt::test
