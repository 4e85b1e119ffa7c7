// Operators that are strided copies: pads, tiles and block moves.
#include <doctest/doctest.h>

#include "support/node.h"

namespace minirt::test {
namespace {

constexpr std::string_view kRow = "int16[3]{1, 2, 3}";
constexpr std::string_view kSquare = "float32[2,2]{1, 2, 3, 4}";

void check_row(std::string_view mode, std::string_view pads, std::string_view expected) {
  check_node(ir::text("Pad(a, int64[2]{", pads, "}, mode=\"", mode, "\")"), {kRow}, {expected});
}

TEST_CASE("Pad fills in every mode, for any number of periods") {
  check_row("constant", "1, 2", "int16[6]{0, 1, 2, 3, 0, 0}");
  check_row("edge", "2, 3", "int16[8]{1, 1, 1, 2, 3, 3, 3, 3}");
  check_row("reflect", "7, 5", "int16[15]{2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2}");
  check_row("wrap", "7, 4", "int16[14]{3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}");
  check_node("Pad(a, int64[2]{1, 1}, mode=\"reflect\")", {"float64[1]{0.1}"}, {"float64[3]{0.1}"});
}

TEST_CASE("Pad fills corners") {
  check_node("Pad(a, int64[4]{1, 0, 0, 1}, mode=\"reflect\")", {kSquare}, {"float32[3,3]{3, 4, 3, 1, 2, 1, 3, 4, 3}"});
  check_node("Pad(a, b, c)", {kSquare, "int64[4]{0, 1, 1, 0}", "float32[]{9}"},
             {"float32[3,3]{9, 1, 2, 9, 3, 4, 9, 9, 9}"});
}

TEST_CASE("negative pads crop first") {
  check_row("constant", "-1, -1", "int16[1]{2}");
  check_row("wrap", "-1, 3", "int16[5]{2, 3, 2, 3, 2}");
  check_row("constant", "-4, 3", "int16[2]{0}");
  check_node_refused("Pad(a, int64[2]{-2, -2})", {kRow}, "remove more");
}

TEST_CASE("Pad in its several versions") {
  check_node("opset 10; Pad(a, pads=[0, 1, 0, 0], value=0.5)", {kSquare}, {"float32[2,3]{0.5, 1, 2, 0.5, 3, 4}"});
  check_node("Pad(a, int64[2]{0, 1}, float32[0]{}, int32[1]{-1})", {kSquare}, {"float32[2,3]{1, 2, 0, 3, 4, 0}"});
  check_node("Pad(a, int64[2]{1, 1}, bool[1]{1})", {"bool[0]{}"}, {"bool[2]{1}"});
  check_node_refused("Pad(a, int64[2]{1, 1}, mode=\"edge\")", {"bool[0]{}"}, "empty");
  check_node_refused("Pad(a, int64[2]{1, 1})", {kSquare}, "two numbers");
  check_node_refused("Pad(a, int64[2]{9223372036854775807, 1})", {kRow}, "overflow");
}

TEST_CASE("CenterCropPad puts the odd element at the end") {
  check_node("CenterCropPad(a, int64[1]{6})", {kRow}, {"int16[6]{0, 1, 2, 3, 0, 0}"});
  check_node("CenterCropPad(a, b, axes=[-1])", {kSquare, "int32[1]{1}"}, {"float32[2,1]{1, 3}"});
  check_node_refused("CenterCropPad(a, int64[1]{1})", {kSquare}, "must be [2]");
}

TEST_CASE("Tile") {
  check_node("Tile(a, b)", {kSquare, "int64[2]{2, 2}"}, {"float32[4,4]{1,2,1,2, 3,4,3,4, 1,2,1,2, 3,4,3,4}"});
  check_node("Tile(a, int64[2]{1, 3})", {"int8[2,1]{1, 2}"}, {"int8[2,3]{1, 1, 1, 2, 2, 2}"});
  check_node("Tile(a, int64[2]{2, 2})", {"int8[2,1]{1, 2}"}, {"int8[4,2]{1, 1, 2, 2, 1, 1, 2, 2}"});
  check_node("Tile(a, int64[2]{0, 2})", {kSquare}, {"float32[0,4]{}"});
  check_node_refused("Tile(a, int64[1]{2})", {kSquare}, "each axis");
  check_node_refused("Tile(a, int64[1]{-1})", {kRow}, "negative");
}

TEST_CASE("DepthToSpace and SpaceToDepth") {
  const std::string_view deep = "int8[1,8,1,1]{0, 1, 2, 3, 4, 5, 6, 7}";
  const std::string_view wide = "int8[1,2,2,2]{0, 2, 4, 6, 1, 3, 5, 7}";
  check_node("DepthToSpace(a, blocksize=2)", {deep}, {wide});
  check_node("SpaceToDepth(a, blocksize=2)", {wide}, {deep});
  check_node("DepthToSpace(a, blocksize=2, mode=\"CRD\")", {"int8[1,4,1,2]{0, 1, 2, 3, 4, 5, 6, 7}"},
             {"int8[1,1,2,4]{0, 2, 1, 3, 4, 6, 5, 7}"});
  check_node_refused("DepthToSpace(a, blocksize=3)", {deep}, "multiple of 9");
  check_node_refused("SpaceToDepth(a, blocksize=0)", {wide}, "blocksize");
}

TEST_CASE("channels-last tensors stay so") {
  const std::string_view graph = R"(
    input x: float32[1,5,6,8]
    t = Transpose(x, perm=[0,3,1,2])
    p = Pad(t, int64[8]{0,0,1,2, 0,0,2,1}, mode="reflect")
    d = DepthToSpace(p, blocksize=2)
    r = Tile(d, int64[4]{1,2,1,2})
    y = Transpose(r, perm=[0,2,3,1])
    output y)";
  // The interior and the four borders are one kernel each.
  CHECK(planned_operations(graph, reference_options()) == "Pad Pad Pad Pad Pad DepthToSpace Tile");
  check_against_reference(graph, 0);
}

}  // namespace
}  // namespace minirt::test
