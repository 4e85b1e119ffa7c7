// What edits write must be what ONNX specifies at the model's opset.
#include <doctest/doctest.h>

#include "graphs.h"
#include "onnx/import.h"

namespace minirt::test {
namespace {

template <typename T>
Tensor list(const std::vector<T>& values) {
  return *Tensor::copy_of({std::ssize(values)}, values);
}

Tensor whole(const Shape& values) { return list(values); }

Graph passing_on(int opset, const std::string& type) {
  return open_graph("opset " + std::to_string(opset) + "; input x: " + type + "; y = Identity(x); output y: " + type);
}

/// The types of the inputs that follow the first, once `operation` has been appended and saved.
std::string constants_of(int opset, const std::string& type, const Operation& operation) {
  Graph graph = passing_on(opset, type);
  ok(graph.insert("y", operation));
  std::vector<GraphTensor> inputs = reopened(graph).nodes().back().inputs;
  inputs.erase(inputs.begin());
  std::erase_if(inputs, [](const GraphTensor& input) { return input.name.empty(); });
  for (GraphTensor& input : inputs) input.name.clear();
  return describe(inputs);
}

void check_objection(int opset, const std::string& type, const Operation& operation, std::string_view words) {
  Graph graph = passing_on(opset, type);
  const Result<std::string> inserted = graph.insert("y", operation);
  check_error(inserted ? graph.save_to_memory() : inserted, words);
}

const std::string kImage = "float32[1,1,4,4]";

TEST_CASE("a constant has the type and the rank of the operand that it feeds") {
  CHECK(constants_of(13, "float16[1,1,4,4]", {"Resize", {"", whole({1, 1, 2, 2})}}) == ":float32[4]");
  CHECK(constants_of(13, "float16[2]", {"Mul", {list<float>({0.5, 2})}}) == ":float16[2]");
  CHECK(constants_of(13, "float32[2]", {"Sub", {whole({1, 2})}}) == ":float32[2]");
  CHECK(constants_of(13, "float32[2]", {"Pow", {2}}) == ":float32[]");
  CHECK(constants_of(13, "int32[2]", {"Pow", {0.5}}) == ":float32[]");
  CHECK(constants_of(13, "bool[2]", {"Where", {1, 0.5}}) == ":float32[] :float32[]");
  CHECK(constants_of(13, kImage, {"Gather", {0}}) == ":int64[]");
  CHECK(constants_of(13, kImage, {"Unsqueeze", {0}}) == ":int64[1]");
  CHECK(constants_of(13, kImage, {"TopK", {2}}) == ":int64[1]");
  CHECK(constants_of(13, kImage, {"Dropout", {list<float>({0})}}) == ":float32[]");
  CHECK(constants_of(13, kImage, {"QuantizeLinear", {0.5, 128}}) == ":float32[] :uint8[]");
  CHECK(constants_of(13, kImage, {"QuantizeLinear", {1, -3}}) == ":float32[] :int8[]");
  CHECK(constants_of(13, "int8[2]", {"DequantizeLinear", {0.5, 3}}) == ":float32[] :int8[]");
  CHECK(constants_of(11, "float32[1,3,4]",
                     {"NonMaxSuppression", {*Tensor::zeros(DType::Float64, {1, 1, 3}), 10, 1, 0}}) ==
        ":float32[1,1,3] :int64[] :float32[] :float32[]");
  check_objection(13, kImage, {"Reshape", {list<float>({0.5, 32})}}, "'shape' of Reshape, int64, cannot hold 0.5");
}

TEST_CASE("a Resize says that it has no roi or scales as its opset wants") {
  CHECK(constants_of(11, kImage, {"Resize", {"", whole({1, 1, 2, 2})}}) == ":float32[0] :float32[4]");
  CHECK(constants_of(11, kImage, {"Resize", {whole({}), "", whole({1, 1, 8, 8})}}) ==
        ":float32[0] :float32[0] :int64[4]");
  CHECK(constants_of(13, kImage, {"Resize", {whole({}), whole({}), whole({1, 1, 8, 8})}}) == ":int64[4]");
  check_objection(11, kImage, {"Resize", {whole({1, 1, 2, 2})}}, "input 'scales' is required");
  check_objection(13, kImage, {"Resize", {"", whole({1, 1, 2, 2}), whole({1, 1, 8, 8})}}, "either 'scales' or 'sizes'");
}

TEST_CASE("a new node has the inputs, types and attribute values of its opset") {
  check_objection(13, "uint8[2]", {"Sub", {1}}, "(Sub): at opset 13, input 'A' must be");
  CHECK(constants_of(14, "uint8[2]", {"Sub", {1}}) == ":uint8[]");
  CHECK(constants_of(23, kImage, {"Attention", {"x", "x"}}) == ":float32[1,1,4,4] :float32[1,1,4,4]");
  check_objection(10, kImage, {"Clip", {0, 6}}, "at most 1 input");
  check_objection(12, kImage, {"Cast", {}, {{"to", 16}}}, "but is bfloat16");
  check_objection(13, kImage, {"Cast", {}, {{"to", 17}}}, "but is float8e4m3fn");
  check_objection(13, kImage, {"MaxPool"}, "'kernel_shape' is required");
  check_objection(13, kImage, {"ReduceMax", {}, {{"keepdims", 2}}}, "must be 0 or 1");
  check_objection(9, kImage, {"Flatten", {}, {{"axis", -1}}}, "cannot be negative");
  check_objection(7, kImage, {"Min", {1}}, "must have one shape");
  check_objection(13, kImage, {"Resize", {"", whole({1, 1, 2, 2})}, {{"mode", "bilinear"}}}, "nearest, linear, cubic");
  const Operation wrap{"Pad", {whole({1, 0})}, {{"mode", "wrap"}}};
  check_objection(18, "float32[2]", wrap, "constant, reflect, edge, not 'wrap'");
  CHECK(constants_of(19, "float32[2]", wrap) == ":int64[2]");
}

TEST_CASE("attributes that exclude each other are refused in the end, not between edits") {
  Graph graph = open_graph("input x: float32[1,1,4]; y = MaxPool(x, kernel_shape=[3], pads=[1,1]); output y");
  ok(graph.set_attribute("y", {"auto_pad", "SAME_UPPER"}));
  check_error(graph.finish_edits(), "'auto_pad' and 'pads' exclude each other");
  ok(graph.remove_attribute("y", "pads"));
  ok(graph.finish_edits());
}

TEST_CASE("a node that an edit gives other types is checked too, but one that was always at fault is let be") {
  Graph graph = open_graph("opset 13; input x: int32[2]; y = Sub(x, x); output y");
  ok(graph.insert("x", {"Cast", {}, {{"to", 2}}}));
  check_error(graph.finish_edits(), "'y' (Sub): at opset 13");
  Graph faulty = open_graph("opset 13; input x: uint8[2]; y = Sub(x, x); output y");
  ok(faulty.rename("y", "z"));
  ok(faulty.finish_edits());
}

TEST_CASE("what minirt would run, but ONNX's checker or ONNX Runtime rejects, is refused") {
  check_objection(13, "float16[1,1,4,4]", {"MeanVarianceNormalization"}, "must be float32");
  check_objection(23, "float16[1,1,4,4]", {"Attention", {"x", *Tensor::zeros(DType::Float32, {1, 1, 4, 4})}},
                  "'Q' and 'V'");
  check_objection(23, kImage, {"QuantizeLinear", {0.5}, {{"precision", 2}}}, "'precision' must be");
  check_objection(13, "int64[4]", {"Div", {whole({1, 0, 1, 1})}}, "divides integers by 0");
  check_objection(13, kImage, {"LRN", {}, {{"size", 2}}}, "must be odd");
  check_objection(13, kImage, {"Transpose", {}, {{"perm", Shape{}}}}, "cannot be empty");
  check_objection(13, kImage, {"TopK", {0}}, "must be positive");
}

TEST_CASE("operators on strings are checked too, though minirt does not run them") {
  Graph graph = passing_on(20, "int64[4]");
  ok(graph.insert("y", {"Cast", {}, {{"to", 8}}}));
  ok(graph.insert("y", {"RegexFullMatch"}));
  check_error(graph.finish_edits(), "'pattern' is required");
  ok(graph.set_attribute("y", {"pattern", "1.*"}));
  ok(graph.finish_edits());

  Graph counter = passing_on(13, "int64[4]");
  ok(counter.insert("y", {"Cast", {}, {{"to", 8}}}));
  ok(counter.insert("y", {"TfIdfVectorizer",
                          {},
                          {{"mode", "TF"},
                           {"min_gram_length", 1},
                           {"max_gram_length", 1},
                           {"max_skip_count", 0},
                           {"ngram_counts", Shape{0}},
                           {"ngram_indexes", Shape{0}}}}));
  check_error(counter.finish_edits(), "it needs 'pool_strings' or 'pool_int64s'");
  ok(counter.set_attribute("y", {"pool_strings", "7"}));
  ok(counter.finish_edits());
  const auto check_refused = [&](const Attribute& attribute, std::string_view words) {
    Graph changed = *counter.clone();
    ok(changed.set_attribute("y", attribute));
    check_error(changed.finish_edits(), words);
  };
  check_refused({"mode", "DF"}, "TF, IDF, TFIDF");
  check_refused({"min_gram_length", 0}, "must be from 1");
  check_refused({"max_gram_length", 2}, "'max_gram_length' cannot exceed");
  check_refused({"max_skip_count", -1}, "'max_skip_count' cannot be negative");
  check_refused({"ngram_counts", 2}, "within the pool");
  check_refused({"ngram_indexes", -1}, "'ngram_indexes' cannot be negative");
}

TEST_CASE("a Scan must keep its states, also at opset 8, where they have a batch axis") {
  const std::string text = R"(
    opset 8; input s: float32[1,2]; input x: float32[1,3,2]
    y = Scan(_, s, x, num_scan_inputs=1, body={ input a: float32[2]; input e: float32[2]; n = Add(a, e)
                                                output n: float32[2] })
    output y: float32[1,2])";
  const auto after_inserting = [&](const std::string& tensor, const Operation& operation) {
    Graph graph = open_graph(text);
    ok(graph.insert(tensor, operation));
    return graph.finish_edits();
  };
  ok(after_inserting("n", {"Neg"}));
  check_error(after_inserting("n", {"Cast", {}, {{"to", 11}}}), "the type or the shape of state 0");
  check_error(after_inserting("n", {"Unsqueeze", {}, {{"axes", 0}}}), "the type or the shape of state 0");
  Graph graph = open_graph(text);
  ok(graph.set_attribute("y", {"directions", 2}));
  check_error(graph.finish_edits(), "'directions' must be 0 or 1");
}

TEST_CASE("behind an unknown operator, an edit must fit what the file declares") {
  const std::string text =
      "opset 13; opset 1 my; input x: float32[2,3]; a = my.Op(x); y = Relu(a); output y: float32[2,3]; output a: "
      "float32[2,3]";
  Graph graph = open_graph(text);
  ok(graph.insert("y", {"Softmax", {}, {{"axis", 2}}}));
  check_error(graph.finish_edits(), "(Softmax)");

  Graph other = open_graph(text);
  ok(other.insert("a", {"Cast", {}, {{"to", 10}}}));
  CHECK(describe(reopened(other).outputs()) == "y:float16[2,3] a:float16[2,3]");
}

TEST_CASE("the branches of an If must still agree, and be valid") {
  const std::string text = R"(
    opset 13; input x: float32[2]; input c: bool[]; a = Relu(x)
    y = If(c, then_branch={ t = Add(a, float32[2]{1}); output t }, else_branch={ u = Neg(x); output u })
    output y: float32[2])";
  Graph graph = open_graph(text);
  ok(graph.insert("u", {"Cast", {}, {{"to", 6}}}));
  check_error(graph.finish_edits(), "its branches give both float32");

  // It runs for as long as the other branch is taken.
  Graph other = open_graph(text);
  ok(other.insert("a", {"Tile", {2}}));
  ok(other.finish_edits());
  check_error(other.save_to_memory(), "'t' (Add)");
}

TEST_CASE("an edit must fit the sizes that defaults give") {
  Graph graph = open_graph("input x: float32[6]; input t: int64[2] = {2,3}; y = Reshape(x, t); output y");
  ok(graph.insert("y", {"Add", {whole({1, 2})}}));
  check_error(graph.finish_edits(), "(Add)");
}

TEST_CASE("a file has a rank for each output, and no size that ONNX's inference would contradict") {
  check_objection(13, "float32[?,1]", {"Squeeze"}, "the rank of 'y'");
  const auto written = [](int opset, int length) {
    Graph graph = passing_on(opset, "float32[1,1," + std::to_string(length) + "]");
    ok(graph.insert("y", {"MaxPool", {}, {{"kernel_shape", 1}, {"strides", 2}, {"ceil_mode", 1}}}));
    const std::string bytes = *graph.save_to_memory();
    return onnx::import_bytes(std::as_bytes(std::span(bytes))).graph->outputs()[0]->declared->type.shape->back();
  };
  CHECK(written(11, 2) == ir::kUnknown);
  CHECK(written(11, 3) == 2);
  CHECK(written(22, 2) == 1);
}

}  // namespace
}  // namespace minirt::test
