// New input sizes for a graph that spells out the old ones, when it is edited and when it is loaded to run.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "graphs.h"
#include "minirt/session.hpp"
#include "onnx/export.h"
#include "support/graph_text.h"
#include "support/run.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

Result<Model> load_at(std::string_view text, const Shape& shape) {
  const std::string bytes = onnx::export_bytes(parse_model(text));
  return Model::load_from_memory(bytes.data(), bytes.size(), {.input_shapes = {{"x", shape}}});
}

/// The first output, for an input of sines that start at element `first`.
std::vector<float> outcome(const Result<Model>& model, const Shape& shape, std::size_t first = 0) {
  ok(model);
  Tensor input = *Tensor::zeros(DType::Float32, shape);
  for (std::size_t i = 0; i < input.size(); ++i) input.data<float>()[i] = std::sin(static_cast<float>(first + i));
  const auto outputs = Session::create(*model, {.threads = 1})->run({input});
  ok(outputs);
  const Tensor result = outputs->at(0);
  return {result.data<float>(), result.data<float>() + result.size()};
}

void check_close(const std::vector<float>& got, const std::vector<float>& expected) {
  CHECK(std::ranges::equal(got, expected, [](float a, float b) { return std::abs(a - b) < 1e-4F; }));
}

/// With three times the batch, fixed or open, the graph must give what it gave for each third.
void check_batch(const std::string& text) {
  CAPTURE(text);
  const Shape old_shape = *open_graph(text).inputs()[0].shape;
  std::vector<float> expected;
  for (std::size_t part = 0; part < 3; ++part) {
    const std::size_t first = part * Tensor::zeros(DType::Float32, old_shape)->size();
    for (const float value : outcome(load_at(text, old_shape), old_shape, first)) expected.push_back(value);
  }
  Shape shape = old_shape;
  shape[0] *= 3;
  for (const std::int64_t batch : {shape[0], std::int64_t{-1}}) {
    Shape declared = shape;
    declared[0] = batch;
    check_close(outcome(load_at(text, declared), shape), expected);
    Graph graph = open_graph(text, {.input_shapes = {{"x", declared}}});
    check_close(outcome(reopened(graph).to_model(), shape), expected);
  }
}

void check_refused(const std::string& text, const Shape& shape, std::string_view words) {
  CAPTURE(text);
  check_error(load_at(text, shape), words);
  check_error(open_graph(text, {.input_shapes = {{"x", shape}}}).finish_edits(), words);
}

std::string image(std::string_view nodes) { return "input x: float32[1,6,2,2]\n" + std::string(nodes) + "\noutput y"; }

TEST_CASE("a Reshape's target follows the batch") {
  for (const char* target :
       {"int64[3]{1,6,-1}", "int64[2]{1,24}", "int64[2]{1,-1}", "int64[2]{-1,24}", "int64[2]{6,-1}", "int64[3]{0,6,4}",
        "int64[3]{1,-1,24}", "int64[5]{1,2,3,2,2}", "int64[1]{24}"}) {
    check_batch(image("y = Reshape(x, " + std::string(target) + ")"));
  }
  check_batch("input x: float32[2,6,2]; y = Reshape(x, int64[3]{2,3,-1}); output y");
  check_batch(image("t = Constant(value=int64[3]{1,6,-1}); r = Reshape(x, t); y = Softmax(r)"));
  check_batch(
      image("c = Shape(x, start=1, end=2); t = Concat(int64[1]{1}, c, int64[1]{-1}, axis=0); "
            "r = Reshape(x, t); y = Softmax(r)"));
  check_batch(
      image("y = If(bool[]{1}, then_branch={ r = Reshape(x, int64[3]{1,6,-1}); s = Softmax(r); output s }, "
            "else_branch={ r = Reshape(x, int64[3]{1,6,4}); output r })"));
}

TEST_CASE("a batch is followed into the axes that it shares with heads and positions, and out again") {
  check_batch(R"(
    input x: float32[1,5,8]; const w: float32[8,8] = random
    rows = Transpose(x, perm=[1,0,2]); split = Reshape(rows, int64[3]{5,2,4}); q = Transpose(split, perm=[1,0,2])
    k = Transpose(split, perm=[1,2,0]); scores = MatMul(q, k); const bias: float32[2,5,5] = random
    biased = Add(scores, bias); p = Softmax(biased); mixed = MatMul(p, q); back = Transpose(mixed, perm=[1,0,2])
    flat = Reshape(back, int64[2]{5,8}); g = Gemm(flat, w); out = Reshape(g, int64[3]{5,1,8})
    y = Transpose(out, perm=[1,0,2]); output y)");
}

TEST_CASE("other lists of sizes follow the batch") {
  check_batch(image("y = Resize(x, _, _, int64[4]{1,6,4,4}, mode=\"linear\")"));
  check_batch(image("y = Resize(x, _, _, int64[2]{4,1}, axes=[-1,0])"));
  check_batch(image("y = Resize(x, _, _, int64[2]{1,1}, axes=[2,3])"));
  check_batch(image("y = Slice(x, int64[2]{0,1}, int64[2]{1,4})"));
  check_batch("input x: float32[2,1,3]; y = Expand(x, int64[3]{2,4,3}); output y");
  check_batch("input x: float32[1,2,3]; y = AffineGrid(x, int64[4]{1,1,2,2}); output y");
}

TEST_CASE("a constant with an entry for each sample is repeated") {
  check_batch(image("const token: float32[1,1,2,2] = random; y = Concat(token, x, axis=1)"));
  check_batch(image("const grid: float32[1,3,3,2] = random; y = GridSample(x, grid)"));
  check_batch("input x: float32[1,3]; y = GatherElements(x, int64[1,2]{2,0}, axis=1); output y");
  check_batch("input x: float32[2,3]; t = Tile(float32[1,3]{1,2,3}, int64[2]{2,1}); y = Add(x, t); output y");
  check_batch("input x: float32[2,3]; s = Shape(x); y = Expand(float32[2,1]{7}, s); output y");
  check_batch("input x: float32[2,3]; z = ConstantOfShape(int64[2]{2,1}); y = Concat(x, z, axis=1); output y");
  check_batch(R"(
    input x: float32[1,4,3]; const w: float32[1,6,3] = random; const r: float32[1,6,2] = random
    const h: float32[1,1,2] = random
    steps = Transpose(x, perm=[1,0,2]); _, last = GRU(steps, w, r, _, _, h, hidden_size=2)
    y = Reshape(last, int64[2]{1,2}); output y)");
}

TEST_CASE("a default that is repeated can still be fed") {
  Graph graph = open_graph("input x: float32[1,2]; input t: float32[1,1] = {5}; y = Concat(x, t, axis=1); output y");
  ok(graph.set_shape("x", {2, 2}));
  check_mentions(saved_nodes(graph), "=Tile(t,");
  check_result(graph, "float32[2,2]{1,2,3,4}", "float32[2,3]{1,2,5,3,4,5}");
}

TEST_CASE("the batch of an empty tensor may move behind its empty axis") {
  Graph graph = open_graph(R"(
    input x: float32[1,0]
    b = Shape(x, end=1); t = Concat(int64[1]{0}, b, axis=0); y = Reshape(x, t, allowzero=1); output y)");
  ok(graph.set_shape("x", {3, 0}));
  CHECK(describe(reopened(graph).outputs()) == "y:float32[0,3]");
}

TEST_CASE("a size is rewritten for its reader alone, and in the plainest way") {
  const auto edited = [](const std::string& nodes, const Dimension& batch) {
    Graph graph = open_graph(image("const t: int64[3] = {1,6,-1}; " + nodes));
    ok(graph.set_shape("x", {batch, 6, 2, 2}));
    const std::string saved = saved_nodes(graph);
    return saved + " " + describe(graph.outputs());
  };
  CHECK(edited("y = Reshape(x, t)", 2) == "y=Reshape(x,y_sizes) y:float32[2,6,4]");
  CHECK(edited("y = Reshape(x, t)", "n") == "y=Reshape(x,y_sizes) y:float32[n,6,4]");
  CHECK(edited("y = Reshape(x, int64[2]{0,-1})", 2).find("_sizes") == std::string::npos);
  check_batch(
      image("const t: int64[3] = {1,6,-1}; const b: float32[24] = random; "
            "r = Reshape(x, t); c = Reshape(b, t); y = Add(r, c)"));
}

TEST_CASE("a batch size that cannot be followed is refused, naming the node") {
  const Shape pair{2, 6, 2, 2};
  check_refused(image("r = Reshape(x, int64[1]{-1}); y = Softmax(r, axis=0)"), pair, "'r' (Reshape)");
  check_refused(image("r = Reshape(x, int64[2]{6,4}); y = ReduceMax(r, int64[1]{0})"), pair, "'y' (ReduceMax) may");
  check_refused(image("y = Gather(x, int64[]{0})"), pair, "'y' (Gather)");
  check_refused(image("y = ScatterND(x, int64[1,4]{0}, float32[1]{7})"), pair, "'y' (ScatterND)");
  check_refused(image("s = Squeeze(x); y = Softmax(s, axis=0)"), pair, "'s' (Squeeze)");
  check_refused(image("y = Squeeze(x, int64[1]{0})"), {-1, 6, 2, 2}, "'y' (Squeeze)");
  check_refused(image("y = Sub(x, float32[2,6,1,1]{1})"), pair, "'y' (Sub)");
  check_refused(image("c = Concat(x, x, axis=0); y = Slice(c, int64[1]{1}, int64[1]{2})"), pair, "'y' (Slice)");
  check_refused(image("n = NonZero(x); y = Reshape(n, int64[2]{1,-1})"), pair, "'y' (Reshape)");
  check_refused("opset 9; input x: float32[2,3]; y = Slice(x, starts=[0,0], ends=[2,2]); output y", {4, 3},
                "'ends' holds the old batch size");
  check_refused("input x: float32[2,1]; y = Add(x, float32[2,1]{1,2}); output y", {4, 1}, "same for every sample");
  check_refused("input x: float32[4,3]; y = Reshape(x, int64[3]{2,2,-1}); output y", {8, 3}, "'y' (Reshape)");
  check_refused("input x: float32[1,2]; input z: float32[1,2]; y = Concat(x, z, axis=1); output y", {2, 2},
                "give that a new shape too");
}

TEST_CASE("what works across an axis, whatever its size, goes on doing so") {
  const char* points = "input x: float32[4,3]; y = ReduceMax(x, int64[1]{0}); output y";
  CHECK(outcome(load_at(points, {9, 3}), {9, 3}).size() == 3);
  const char* frames = "input x: float32[8]; y = Reshape(x, int64[2]{-1,4}); output y";
  CHECK(load_at(frames, {16})->outputs()[0].shape == Shape{4, 4});
}

TEST_CASE("a Reshape follows other sizes where it is clear which of its own they are") {
  const std::string head = image("y = Reshape(x, int64[4]{1,-1,2,2})");
  CHECK(load_at(head, {1, 6, 4, 6})->outputs()[0].shape == Shape{1, 6, 4, 6});
  CHECK(load_at(head, {3, 6, 4, 6})->outputs()[0].shape == Shape{3, 6, 4, 6});
  const std::string merged = image("r = Reshape(x, int64[2]{6,4}); y = Softmax(r)");
  check_close(outcome(load_at(merged, {-1, 6, -1, -1}), {2, 6, 3, 5}),
              outcome(load_at("input x: float32[12,15]; y = Softmax(x); output y", {12, 15}), {12, 15}));
  check_refused("input x: float32[1,4,3]; y = Reshape(x, int64[4]{1,2,2,-1}); output y", {1, 16, 3}, "'y' (Reshape)");
  check_refused("input x: float32[1,4]; y = Reshape(x, int64[2]{-1,4}); output y", {1, 8}, "'y' (Reshape)");
  const std::string fixed = image("y = Resize(x, _, _, int64[4]{1,6,4,4})");
  CHECK(load_at(fixed, {2, 6, 9, 9})->outputs()[0].shape == Shape{2, 6, 4, 4});
}

TEST_CASE("new sizes are followed once all edits are made, and the nodes of those edits stay as they are given") {
  Graph turned = open_graph(image("y = Reshape(x, int64[3]{1,6,4})"));
  ok(turned.set_shape("x", {2, 2, 2, 6}));
  ok(turned.insert("x", {"Transpose", {}, {{"perm", Shape{0, 3, 1, 2}}}}));
  CHECK(describe(reopened(turned).outputs()) == "y:float32[2,6,4]");

  Graph mended = open_graph(image("r = Reshape(x, int64[1]{-1}); y = Softmax(r)"));
  ok(mended.set_shape("x", {2, 6, 2, 2}));
  check_error(mended.finish_edits(), "(Reshape)");
  ok(mended.set_node_input("r", 1, *Tensor::copy_of({2}, Shape{2, 24})));
  CHECK(describe(reopened(mended).outputs()) == "y:float32[2,24]");

  Graph both = open_graph(
      "input x: float32[1,2]; input z: float32[1,2]; c = Concat(x, z, axis=1); "
      "y = Reshape(c, int64[3]{1,2,-1}); output y");
  ok(both.set_shape("x", {5, 2}));
  ok(both.set_shape("z", {5, 2}));
  CHECK(describe(reopened(both).outputs()) == "y:float32[5,2,2]");
}

}  // namespace
}  // namespace minirt::test
