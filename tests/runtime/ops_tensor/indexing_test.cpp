// Gathers, scatters, ranges, masks and sorting.
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>

#include "support/node.h"

namespace minirt::test {
namespace {

constexpr std::string_view kMatrix = "float32[2,3]{1, 2, 3, 4, 5, 6}";

TEST_CASE("Gather gives the same for constant indices, which may make it a view, as for fed ones") {
  const auto check = [](int axis, std::string_view indices, std::string_view expected) {
    check_node(ir::text("Gather(a, b, axis=", axis, ")"), {kMatrix, indices}, {expected});
    check_node(ir::text("Gather(a, ", indices, ", axis=", axis, ")"), {kMatrix}, {expected});
  };
  check(0, "int64[]{-1}", "float32[3]{4, 5, 6}");
  check(1, "int32[3]{2, 1, 0}", "float32[2,3]{3, 2, 1, 6, 5, 4}");
  check(-1, "int64[3]{0, 1, -2}", "float32[2,3]{1, 2, 2, 4, 5, 5}");
  check(1, "int64[2,2]{0, 1, 1, 2}", "float32[2,2,2]{1, 2, 2, 3, 4, 5, 5, 6}");
  check(1, "int64[2,2]{0, 1, 1, 0}", "float32[2,2,2]{1, 2, 2, 1, 4, 5, 5, 4}");
  check(0, "int64[0]{}", "float32[0,3]{}");
  check_node_refused("Gather(a, b)", {kMatrix, "int64[2]{0, 7}"}, "index 7 is outside an axis of length 2");
  check_node_refused("Gather(a, int64[]{-3})", {kMatrix}, "index -3");
  check_node_refused("Gather(a, b)", {"float32[0]{}", "int64[]{0}"}, "length 0");
}

TEST_CASE("GatherElements and GatherND") {
  check_node("GatherElements(a, b, axis=1)", {kMatrix, "int64[2,2]{2, 0, -1, 1}"}, {"float32[2,2]{3, 1, 6, 5}"});
  check_node("GatherElements(a, b)", {kMatrix, "int32[3,1]{1, 0, 1}"}, {"float32[3,1]{4, 1, 4}"});
  check_node("GatherND(a, b)", {kMatrix, "int64[2,2]{1, 0, 0, -1}"}, {"float32[2]{4, 3}"});
  check_node("GatherND(a, b)", {kMatrix, "int64[1]{1}"}, {"float32[3]{4, 5, 6}"});
  check_node("GatherND(a, b, batch_dims=1)", {kMatrix, "int64[2,2,1]{2, 0, 1, 1}"}, {"float32[2,2]{3, 1, 5, 5}"});
  check_node_refused("GatherElements(a, b)", {kMatrix, "int64[1,4]{0}"}, "reach beyond");
  check_node_refused("GatherND(a, b)", {kMatrix, "int64[3]{0}"}, "do not fit");
  check_node_refused("GatherND(a, b)", {kMatrix, "int64[2]{0, 3}"}, "index 3");
}

TEST_CASE("scatters store or combine their updates in order") {
  const auto check = [](std::string_view reduction, std::string_view expected) {
    check_node(ir::text("ScatterElements(a, b, c, axis=1, reduction=\"", reduction, "\")"),
               {kMatrix, "int64[1,2]{1, -2}", "float32[1,2]{7, -1}"}, {expected});
  };
  check("none", "float32[2,3]{1, -1, 3, 4, 5, 6}");
  check("add", "float32[2,3]{1, 8, 3, 4, 5, 6}");
  check("mul", "float32[2,3]{1, -14, 3, 4, 5, 6}");
  check("min", "float32[2,3]{1, -1, 3, 4, 5, 6}");
  check("max", "float32[2,3]{1, 7, 3, 4, 5, 6}");
  check_node("opset 9; Scatter(a, b, c)", {kMatrix, "int32[1,1]{1}", "float32[1,1]{0}"},
             {"float32[2,3]{1, 2, 3, 0, 5, 6}"});
  check_node("ScatterND(a, b, c)", {kMatrix, "int64[1,1]{-1}", "float32[1,3]{0}"}, {"float32[2,3]{1, 2, 3, 0, 0, 0}"});
  check_node("ScatterND(a, b, c)", {kMatrix, "int64[0,2]{}", "float32[0]{}"}, {kMatrix});
  check_node("ScatterND(a, b, c, reduction=\"add\")", {"bool[2]{1, 0}", "int64[1,1]{0}", "bool[1]{1}"},
             {"bool[2]{1, 0}"});
  check_node_refused("ScatterND(a, b, c)", {kMatrix, "int64[1,1]{2}", "float32[1,3]{0}"}, "index 2");
  check_node_refused("ScatterND(a, b, c)", {kMatrix, "int64[1,1]{0}", "float32[1,2]{0}"}, "must be [1,3]");
}

TEST_CASE("TensorScatter and ReverseSequence") {
  const Literals inputs{kMatrix, "float32[2,2]{7, 8, 9, 0}", "int64[2]{1, 2}"};
  check_node("TensorScatter(a, b, axis=1)", inputs, {"float32[2,3]{7, 8, 3, 9, 0, 6}"});
  check_node("TensorScatter(a, b, c, axis=1, mode=\"circular\")", inputs, {"float32[2,3]{1, 7, 8, 0, 5, 9}"});
  check_node_refused("TensorScatter(a, b, c, axis=1)", inputs, "write index 2");
  check_node("ReverseSequence(a, b)", {kMatrix, "int64[3]{2, 0, 1}"}, {"float32[2,3]{4, 2, 3, 1, 5, 6}"});
  check_node("ReverseSequence(a, b, batch_axis=0, time_axis=1)", {kMatrix, "int64[2]{3, 2}"},
             {"float32[2,3]{3, 2, 1, 5, 4, 6}"});
  check_node_refused("ReverseSequence(a, b)", {kMatrix, "int64[3]{3}"}, "sequence length 3");
}

TEST_CASE("Range") {
  check_node("Range(a, b, c)", {"int32[]{10}", "int32[]{3}", "int32[]{-3}"}, {"int32[3]{10, 7, 4}"});
  check_node("Range(a, b, c)", {"float32[]{1}", "float32[]{2}", "float32[]{0.5}"}, {"float32[2]{1, 1.5}"});
  check_node("Range(a, b, c)", {"float64[]{1}", "float64[]{0}", "float64[]{1}"}, {"float64[0]{}"});
  check_node("Range(int64[]{-9223372036854775808}, int64[]{9223372036854775807}, int64[]{9223372036854775807})", {},
             {"int64[3]{-9223372036854775808, -1, 9223372036854775806}"});
  check_node_refused("Range(a, a, a)", {"int64[]{0}"}, "zero");
  check_node_refused("Range(a, b, a)", {"float32[]{1}", "float32[]{inf}"}, "too long");
}

TEST_CASE("EyeLike, Trilu and OneHot") {
  check_node("EyeLike(a, k=1, dtype=7)", {kMatrix}, {"int64[2,3]{0, 1, 0, 0, 0, 1}"});
  check_node("Trilu(a)", {kMatrix}, {"float32[2,3]{1, 2, 3, 0, 5, 6}"});
  check_node("Trilu(a, b, upper=0)", {kMatrix, "int64[]{-1}"}, {"float32[2,3]{0, 0, 0, 4, 0, 0}"});
  check_node("Trilu(a, b, upper=0)", {kMatrix, "int64[]{9223372036854775807}"}, {kMatrix});
  const Literals inputs{"float32[3]{1, -1, 5}", "int64[]{2}", "int8[2]{3, 7}"};
  check_node("OneHot(a, b, c)", inputs, {"int8[3,2]{3, 7, 3, 7, 3, 3}"});
  check_node("opset 9; OneHot(a, b, c, axis=0)", inputs, {"int8[2,3]{3, 3, 3, 7, 3, 3}"});
  check_node_refused("OneHot(a, int64[]{-1}, c)", inputs, "depth");
}

TEST_CASE("NonZero and Compress are sized as they run") {
  check_node("NonZero(a)", {"float32[2,2]{0, nan, 0.5, 0}"}, {"int64[2,2]{0, 1, 1, 0}"});
  check_node("NonZero(a)", {"bool[3]{0}"}, {"int64[1,0]{}"});
  check_node("NonZero(a)", {"bool[2,0]{}"}, {"int64[2,0]{}"});
  check_node("NonZero(a)", {"int8[]{3}"}, {"int64[0,1]{}"});
  check_node("Compress(a, b, axis=-1)", {kMatrix, "bool[2]{0, 1}"}, {"float32[2,1]{2, 5}"});
  check_node("Compress(a, bool[4]{1, 0, 0, 1})", {kMatrix}, {"float32[2]{1, 4}"});
  check_node("Compress(a, b, axis=0)", {kMatrix, "bool[2]{0}"}, {"float32[0,3]{}"});
  check_node_refused("Compress(a, b, axis=0)", {kMatrix, "bool[3]{1}"}, "beyond");
}

TEST_CASE("TopK breaks ties by position, and ranks NaN highest") {
  const std::string_view x = "float32[6]{0, -1, nan, -0.0, 2, -inf}";
  check_node("TopK(a, b)", {x, "int64[1]{4}"}, {"float32[4]{nan, 2, 0, 0}", "int64[4]{2, 4, 0, 3}"});
  check_node("TopK(a, int64[1]{3}, largest=0)", {x}, {"float32[3]{-inf, -1, 0}", "int64[3]{5, 1, 0}"});
  check_node("opset 9; TopK(a, k=1, axis=0)", {"int8[2,2]{-1, 5, 3, -7}"}, {"int8[1,2]{3, 5}", "int64[1,2]{1, 0}"});
  check_node("TopK(a, int64[1]{1})", {"uint64[2]{1, 18446744073709551615}"},
             {"uint64[1]{18446744073709551615}", "int64[1]{1}"});
  check_node("TopK(a, int64[1]{0})", {x}, {"float32[0]{}", "int64[0]{}"});
  check_node_refused("TopK(a, int64[1]{7})", {x}, "top 7", 2);
}

TEST_CASE("TopK agrees with a full sort, for small and large k") {
  const ir::Tensor x = parse_tensor("float32[8,3000] random");
  for (const int k : {5, 1000}) {
    const Model model = load(ir::text("input x: float32[8,3000]; y, i = TopK(x, int64[1]{", k, "}); output y"));
    std::vector<float> expected;
    for (int row = 0; row < 8; ++row) {
      const auto values = x.values<float>().subspan(row * 3000, 3000);
      expected.resize(expected.size() + k);
      std::partial_sort_copy(values.begin(), values.end(), expected.end() - k, expected.end(), std::greater());
    }
    CHECK(difference(run(model, {x}, 3).front().values<float>(), expected, 0) == "");
  }
}

TEST_CASE("Unique lists values or slices, sorted or as they occur") {
  const std::string_view x = "int32[2,3]{2, -1, -1, 3, 4, 3}";
  check_node("Unique(a)", {x},
             {"int32[4]{-1, 2, 3, 4}", "int64[4]{1, 0, 3, 4}", "int64[6]{1, 0, 0, 2, 3, 2}", "int64[4]{2, 1, 2, 1}"});
  check_node("Unique(a, sorted=0)", {x},
             {"int32[4]{2, -1, 3, 4}", "int64[4]{0, 1, 3, 4}", "int64[6]{0, 1, 1, 2, 3, 2}", "int64[4]{1, 2, 2, 1}"});
  check_node("Unique(a, axis=-1)", {"float16[2,3]{1, 0, 1, 5, 7, 5}"},
             {"float16[2,2]{0, 1, 7, 5}", "int64[2]{1, 0}", "int64[3]{1, 0, 1}"});
  check_node("Unique(a)", {"bool[0]{}"}, {"bool[0]{}", "int64[0]{}", "int64[0]{}", "int64[0]{}"});
}

TEST_CASE("TfIdfVectorizer counts n-grams, with gaps") {
  // The pool is 1, 2, (1, 2) and (2, 1).
  const auto call = [](std::string_view more) {
    return ir::text("TfIdfVectorizer(a, pool_int64s=[1,2, 1,2, 2,1], ngram_indexes=[0,1,3,2], min_gram_length=1, ",
                    "max_gram_length=2, max_skip_count=1, ", more, ")");
  };
  const std::string_view row = "int32[4]{1, 1, 2, 7}";
  check_node(call(R"(ngram_counts=[0,2], mode="TF")"), {row}, {"float32[4]{2, 1, 0, 2}"});
  check_node(call(R"(ngram_counts=[0,2], mode="IDF")"), {"int64[2,2]{1, 1, 2, 1}"}, {"float32[2,4]{1,0,0,0, 1,1,1,0}"});
  check_node(call(R"(ngram_counts=[0,2], mode="TFIDF", weights=[0.5,3.0,1.0,2.0])"), {row}, {"float32[4]{1, 3, 0, 4}"});
  check_node_refused(call(R"(ngram_counts=[0,1], mode="TF")"), {row}, "incomplete 2-gram");
  check_node_refused(call(R"(ngram_counts=[0,9], mode="TF")"), {row}, "ngram_counts");
}

TEST_CASE("a scattered mean counts the old value, rounds integers down, and does not overflow") {
  check_node(R"(ScatterElements(a, b, c, reduction="mean"))",
             {"int8[3]{127,-1,9}", "int32[3]{0,1,-3}", "int8[3]{127,-2,126}"}, {"int8[3]{126,-2,9}"});
  check_node(R"(ScatterND(a, b, c, reduction="mean"))",
             {"float32[2,2]{1,3e38,5,6}", "int32[2,1]{0,0}", "float32[2,2]{3,3e38,5,3e38}"},
             {"float32[2,2]{3,3e38,5,6}"});
  check_node_refused(R"(opset 28; ScatterND(a, b, a, reduction="mean"))", {"float32[1]{1}", "int64[1,1]{0}"},
                     "needs opset 29");
}

}  // namespace
}  // namespace minirt::test
