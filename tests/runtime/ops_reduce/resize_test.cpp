// Resize and Upsample.
#include <doctest/doctest.h>

#include <algorithm>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

std::string row_of(std::string_view values) {
  return ir::text("float32[", std::count(values.begin(), values.end(), ',') + 1, "]{", values, "}");
}

/// Applies Resize(x, `arguments`) to one row.
void check_row(std::string_view values, std::string_view arguments, std::string_view expected, int opset = 19) {
  check_outputs(ir::text("opset ", opset, "; input x: float32[?]; y = Resize(x, ", arguments, "); output y"),
                {row_of(values)}, {row_of(expected)});
}

/// On this ramp, linear interpolation gives the positions that it reads.
void check_positions(std::string_view target, std::string_view coordinates, std::string_view expected) {
  check_row("0,1,2,3,4", ir::text(target, R"(, mode="linear", coordinate_transformation_mode=")", coordinates, "\""),
            expected);
}

TEST_CASE("each coordinate mode reads its own positions") {
  const char* const half = "_, float32[1]{0.5}";
  check_positions(half, "half_pixel", "0.5,2.5");
  check_positions(half, "half_pixel_symmetric", "1,3");
  check_positions(half, "pytorch_half_pixel", "0.5,2.5");
  check_positions(half, "align_corners", "0,4");
  check_positions(half, "asymmetric", "0,2");
  check_positions(half, "tf_half_pixel_for_nn", "1,3");
  const char* const single = "_, _, int64[1]{1}";
  check_positions(single, "half_pixel", "2");
  check_positions(single, "pytorch_half_pixel", "0");
  check_positions(single, "align_corners", "0");
}

TEST_CASE("a crop extrapolates beyond the input, and other modes ignore roi") {
  check_positions("float32[2]{0.4,1}, _, int64[1]{3}", "tf_crop_and_resize", "1.6,2.8,4");
  check_positions("float32[2]{0.5,1}, _, int64[1]{1}", "tf_crop_and_resize", "3");
  check_positions("float32[2]{1,0}, _, int64[1]{5}", "tf_crop_and_resize", "4,3,2,1,0");
  check_positions("float32[2]{-0.5,1.5}, _, int64[1]{3}, extrapolation_value=9.0", "tf_crop_and_resize", "9,2,9");
  check_positions("float32[]{1}, float32[0]{}, int64[1]{2}", "asymmetric", "0,2.5");
}

TEST_CASE("nearest rounds as its mode says, exact ties included") {
  const auto check = [](const char* mode, const char* expected) {
    check_row("0,1,2,3,4,5,6,7,8,9", ir::text("_, _, int64[1]{3}, nearest_mode=\"", mode, "\""), expected);
  };
  check("round_prefer_floor", "1,4,8");
  check("round_prefer_ceil", "1,5,8");
  check("floor", "1,4,7");
  check("ceil", "2,5,8");
  check_row("0,1,2,3,4,5,6",
            R"(_, float32[1]{0.33333334}, nearest_mode="floor", coordinate_transformation_mode="asymmetric")", "0,3");
}

TEST_CASE("the output length is rounded in float32, and one that stays the same is a copy") {
  check_row("0,1,2,3,4,5,6,7,8,9", "_, float32[1]{0.7}", "0,2,3,4,6,7,9");
  check_row("1,2,4", R"(_, float32[1]{1.2}, mode="linear")", "1,2,4");
}

TEST_CASE("cubic and antialiasing filters have their known weights") {
  check_row("0,0,32,0", R"(_, float32[1]{0.5}, mode="cubic")", "-3,19");
  check_row("0,0,32,0", R"(_, float32[1]{0.5}, mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1)",
            "-1.8823529,16.941176");
  check_row("8,0,0,16", R"(_, float32[1]{0.5}, mode="linear", antialias=1)", "4,8");
  check_row("7,0,0,14", R"(_, float32[1]{0.5}, mode="linear", antialias=1, exclude_outside=1)", "3,6");
}

TEST_CASE("Upsample and opset 10 are asymmetric") {
  check_row("0,4", R"(float32[1]{2}, mode="linear")", "0,2,4,4", 10);
  check_row("1,2,3,4", "float32[1]{0.6}", "1,3", 10);
  const Literals x{"float32[1,1,1,2]{1,2}"};
  const Literals y{"float32[1,1,2,3]{1,1,2,1,1,2}"};
  const char* const input = "; input x: float32[1,1,1,2]; y = Upsample(x, ";
  check_outputs(ir::text("opset 6", input, "height_scale=2.0, width_scale=1.5); output y"), x, y);
  check_outputs(ir::text("opset 7", input, "scales=[1.0,1.0,2.0,1.5]); output y"), x, y);
  check_outputs(ir::text("opset 9", input, "float32[4]{1,1,2,1.5}); output y"), x, y);
}

TEST_CASE("sizes follow the order of axes, and may keep the aspect ratio") {
  check_outputs(R"(input x: float32[1,5,8]; input n: int64[2]
      a = Resize(x, _, _, n, axes=[2,1]); b = Resize(x, _, _, n, axes=[2,1], keep_aspect_ratio_policy="not_larger")
      c = Resize(x, _, _, n, axes=[-1,1], keep_aspect_ratio_policy="not_smaller"); output a, b, c)",
                {"float32[1,5,8]{1}", "int64[2]{4,7}"},
                {"float32[1,7,4]{1}", "float32[1,3,4]{1}", "float32[1,7,11]{1}"});
}

TEST_CASE("integers are picked exactly, or rounded and saturated") {
  check_outputs("input x: int64[2]; y = Resize(x, _, float32[1]{2}); output y", {"int64[2]{9007199254740993,-1}"},
                {"int64[4]{9007199254740993,9007199254740993,-1,-1}"});
  check_outputs("input x: bool[2]; y = Resize(x, _, float32[1]{2}); output y", {"bool[2]{1,0}"}, {"bool[4]{1,1,0,0}"});
  check_outputs(R"(input x: uint8[2]; y = Resize(x, _, float32[1]{2}, mode="cubic"); output y)", {"uint8[2]{0,255}"},
                {"uint8[4]{0,58,197,255}"});
}

TEST_CASE("bad targets are refused") {
  const auto check = [](const char* arguments, const char* words) {
    check_refused(ir::text("input x: float32[2,3]; y = Resize(x", arguments, "); output y"), words);
  };
  check("", "either scales or sizes");
  check(", _, float32[2]{1}, int64[2]{1}", "only one of");
  check(", _, float32[2]{1,0}", "must be positive");
  check(", _, float32[2]{1,nan}", "must be positive");
  check(", _, float32[2]{1,1e30}", "too large");
  check(", _, float32[3]{1}", "must have 2 values");
  check(", _, _, int64[2]{2,-1}", "must not be negative");
  check(R"(, _, float32[2]{2}, mode="area")", "area");
  check(R"(, float32[2]{0,1}, float32[2]{2}, coordinate_transformation_mode="tf_crop_and_resize")", "roi must have 4");
  check_refused("input x: float32[0]; y = Resize(x, _, _, int64[1]{2}); output y", "empty axis");
}

}  // namespace
}  // namespace minirt::test
