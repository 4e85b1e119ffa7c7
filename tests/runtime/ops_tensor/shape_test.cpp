// Constants, casts, and the operators that reshape or view a tensor.
#include <doctest/doctest.h>

#include "support/node.h"

namespace minirt::test {
namespace {

constexpr std::string_view kIntMatrix = "int32[2,3]{1, 2, 3, 4, 5, 6}";
constexpr std::string_view kFloatRow = "float32[5]{0, 1, 2, 3, 4}";

TEST_CASE("Constant has several forms") {
  check_node("Constant(value=int8[2]{1, 2})", {}, {"int8[2]{1, 2}"});
  check_node("Constant(value_float=1.5)", {}, {"float32[]{1.5}"});
  check_node("Constant(value_floats=[1.5, 2.5])", {}, {"float32[2]{1.5, 2.5}"});
  check_node("Constant(value_int=9007199254740993)", {}, {"int64[]{9007199254740993}"});
  check_node("Constant(value_ints=[4, 5])", {}, {"int64[2]{4, 5}"});
  check_node_refused("Constant(value_string=\"text\")", {}, "string");
  check_node_refused("Constant()", {}, "value");
}

TEST_CASE("ConstantOfShape, Shape and Size") {
  check_node("ConstantOfShape(a)", {"int64[2]{1, 2}"}, {"float32[1,2]{0}"});
  check_node("ConstantOfShape(a, value=int16[1]{7})", {"int64[0]{}"}, {"int16[]{7}"});
  check_node_refused("ConstantOfShape(a)", {"int64[1]{-1}"}, "negative");
  check_node("Shape(a, start=-1)", {kIntMatrix}, {"int64[1]{3}"});
  check_node("Shape(a, start=-9, end=9)", {kIntMatrix}, {"int64[2]{2, 3}"});
  check_node("Shape(a, start=2, end=1)", {kIntMatrix}, {"int64[0]{}"});
  check_node("Size(a)", {kIntMatrix}, {"int64[]{6}"});
}

TEST_CASE("a cast to a half float rounds, though the result is stored as float32") {
  check_node("h = Cast(a, to=10); Cast(h, to=1)", {"float32[2]{2049, 1e5}"}, {"float32[2]{2048, inf}"});
  check_node("h = Cast(a, to=16); Cast(h, to=6)", {"int32[1]{257}"}, {"int32[1]{256}"});
}

TEST_CASE("Cast, CastLike and BitCast") {
  check_node("Cast(a, to=6)", {"float32[2]{-1.9, 1.9}"}, {"int32[2]{-1, 1}"});
  check_node("Cast(a, to=9)", {"float32[3]{0, 0.25, nan}"}, {"bool[3]{0, 1, 1}"});
  check_node("CastLike(a, b)", {"int64[1]{300}", "uint8[0]{}"}, {"uint8[1]{44}"});
  check_node("BitCast(a, to=6)", {"float32[1]{1}"}, {"int32[1]{1065353216}"});
  check_node("BitCast(a, to=10)", {"uint16[1]{15360}"}, {"float16[1]{1}"});
  check_node_refused("BitCast(a, to=7)", {kFloatRow}, "width");
  check_node_refused("Cast(a, to=8)", {kFloatRow}, "string");
}

TEST_CASE("Reshape copies zeros and finds the remainder") {
  check_node("Reshape(a, b)", {kIntMatrix, "int64[3]{0, -1, 1}"}, {"int32[2,3,1]{1, 2, 3, 4, 5, 6}"});
  check_node("Reshape(a, int64[0]{})", {"bool[1,1]{1}"}, {"bool[]{1}"});
  check_node("Reshape(a, int64[2]{0, -1})", {"float32[0,2,3]{}"}, {"float32[0,6]{}"});
  check_node("Reshape(a, int64[2]{5, 0}, allowzero=1)", {"float32[0,2]{}"}, {"float32[5,0]{}"});
  check_node("t = Transpose(a); Reshape(t, int64[1]{-1})", {kIntMatrix}, {"int32[6]{1, 4, 2, 5, 3, 6}"});
  check_node_refused("Reshape(a, int64[2]{4, -1})", {kIntMatrix}, "cannot reshape [2,3] to [4,-1]");
  check_node_refused("Reshape(a, int64[2]{-1, -1})", {kIntMatrix}, "only one");
  check_node_refused("Reshape(a, int64[3]{1, 6, 0})", {kIntMatrix}, "no dimension to copy");
  check_node_refused("Reshape(a, int64[2]{0, -1}, allowzero=1)", {kIntMatrix}, "ambiguous");
}

TEST_CASE("Flatten, Squeeze and Unsqueeze") {
  const std::string_view x = "int8[1,2,1]{1, 2}";
  check_node("Flatten(a, axis=3)", {x}, {"int8[2,1]{1, 2}"});
  check_node("Flatten(a, axis=0)", {"int8[]{1}"}, {"int8[1,1]{1}"});
  check_node("Squeeze(a)", {x}, {"int8[2]{1, 2}"});
  check_node("Squeeze(a, b)", {x, "int64[1]{-1}"}, {"int8[1,2]{1, 2}"});
  check_node("opset 11; Squeeze(a, axes=[0])", {x}, {"int8[2,1]{1, 2}"});
  check_node("opset 11; Unsqueeze(a, axes=[-1, 1])", {x}, {"int8[1,1,2,1,1]{1, 2}"});
  check_node("Unsqueeze(a, int64[]{0})", {"int8[]{1}"}, {"int8[1]{1}"});
  check_node_refused("Squeeze(a, int64[1]{1})", {x}, "not of length 1");
  check_node_refused("Unsqueeze(a, int64[2]{1, 1})", {x}, "axis");
}

TEST_CASE("Slice clamps bounds and steps at the limits of int64") {
  const auto check = [](std::string_view start, std::string_view end, std::string_view step, std::string_view y) {
    check_node(ir::text("Slice(a, int64[1]{", start, "}, int64[1]{", end, "}, _, int64[1]{", step, "})"), {kFloatRow},
               {y});
  };
  const std::string_view least = "-9223372036854775808";
  const std::string_view most = "9223372036854775807";
  check(least, most, "2", "float32[3]{0, 2, 4}");
  check(most, least, "-1", "float32[5]{4, 3, 2, 1, 0}");
  check("1", most, most, "float32[1]{1}");
  check("-2", least, least, "float32[1]{3}");
  check("3", "1", "1", "float32[0]{}");
  check_node("opset 9; Slice(a, starts=[1], ends=[3], axes=[1])", {kIntMatrix}, {"int32[2,2]{2, 3, 5, 6}"});
  check_node("Slice(a, b, c)", {kIntMatrix, "int32[1]{1}", "int32[1]{2}"}, {"int32[1,3]{4, 5, 6}"});
  check_node_refused("Slice(a, int64[1]{0}, int64[1]{1}, _, int64[1]{0})", {kFloatRow}, "step");
  check_node_refused("Slice(a, int64[1]{0}, int64[2]{1, 1})", {kIntMatrix}, "differ in length");
}

TEST_CASE("Split takes its lengths from an attribute, an input or the number of outputs") {
  check_node("opset 11; Split(a, split=[1, 4])", {kFloatRow}, {"float32[1]{0}", "float32[4]{1, 2, 3, 4}"});
  check_node("Split(a, b, axis=-1)", {kIntMatrix, "int64[3]{2, 0, 1}"},
             {"int32[2,2]{1, 2, 4, 5}", "int32[2,0]{}", "int32[2,1]{3, 6}"});
  check_node("Split(a, num_outputs=2)", {kFloatRow}, {"float32[3]{0, 1, 2}", "float32[2]{3, 4}"});
  check_node_refused("opset 13; Split(a)", {kFloatRow}, "equal parts", 2);
  check_node_refused("Split(a, int64[2]{1, 1})", {kFloatRow}, "add up", 2);
  check_node_refused("Split(a, int64[2]{6, -1})", {kFloatRow}, "negative", 2);
}

TEST_CASE("Transpose, Expand and Concat") {
  check_node("Transpose(a)", {kIntMatrix}, {"int32[3,2]{1, 4, 2, 5, 3, 6}"});
  check_node("Expand(a, b)", {"int8[2,1]{1, 2}", "int64[3]{1, 1, 2}"}, {"int8[1,2,2]{1, 1, 2, 2}"});
  check_node("Concat(a, b, a, axis=-1)", {"int8[2,1]{1, 2}", "int8[2,0]{}"}, {"int8[2,2]{1, 1, 2, 2}"});
  check_node_refused("Transpose(a, perm=[0, 0])", {kIntMatrix}, "axis");
  check_node_refused("Transpose(a, perm=[0])", {kIntMatrix}, "perm");
  check_node_refused("Expand(a, int64[1]{2})", {kIntMatrix}, "[2,3]");
  check_node_refused("Concat(a, b, axis=0)", {kIntMatrix, "int32[2,2]{0}"}, "cannot be joined");
  check_node_refused("Concat(a, a)", {kIntMatrix}, "axis");
}

TEST_CASE("views cost no copy") {
  CHECK(planned_operations(R"(
    input x: float32[4,6,8]
    t = Transpose(x, perm=[1,0,2])
    s = Slice(t, int64[1]{5}, int64[1]{0}, int64[1]{0}, int64[1]{-2})
    g = Gather(s, int64[2]{3, 1}, axis=1)
    u = Unsqueeze(g, int64[1]{0})
    c = Pad(u, int64[8]{0,-1,0,0, 0,0,0,0})
    d = Dropout(c)
    p, q = Split(d, axis=3, num_outputs=2)
    i = Identity(q)
    m = Sub(p, i)
    y = Transpose(m, perm=[0,2,1,3])
    output y)",
                           reference_options()) == "Sub");
}

TEST_CASE("inference keeps what it can of unknown dimensions") {
  CHECK(inferred_type("Reshape(a, int64[3]{0, -1, 2})", {"float32[?,3,4]"}) == "float32[?,6,2]");
  CHECK(inferred_type("Reshape(a, b)", {"float32[2,3]", "int64[3]"}) == "float32[?,?,?]");
  CHECK(inferred_type("Reshape(a, b)", {"float32[2,3]", "int64[?]"}) == "float32[*]");
  CHECK(inferred_type("Slice(a, b, b, int64[1]{1})", {"float32[2,3,4]", "int64[1]"}) == "float32[2,?,4]");
  CHECK(inferred_type("Slice(a, b, b, b)", {"float32[2,3]", "int64[1]"}) == "float32[?,?]");
  CHECK(inferred_type("Squeeze(a)", {"float32[?,1]"}) == "float32[*]");
  CHECK(inferred_type("Unsqueeze(a, b)", {"float32[2]", "int64[2]"}) == "float32[?,?,?]");
  CHECK(inferred_type("Expand(a, b)", {"float32[1,3]", "int64[3]"}) == "float32[?,?,3]");
  CHECK(inferred_type("Concat(a, b, axis=0)", {"float32[2,?]", "float32[3,4]"}) == "float32[5,4]");
  CHECK(inferred_type("Pad(a, b, _, int64[1]{0})", {"float32[2,3]", "int64[2]"}) == "float32[?,3]");
  CHECK(inferred_type("Tile(a, int64[2]{2, 2})", {"float32[?,3]"}) == "float32[?,6]");
  CHECK(inferred_type("GatherND(a, b)", {"float32[?,3,4]", "int64[?,2]"}) == "float32[?,4]");
}

}  // namespace
}  // namespace minirt::test
