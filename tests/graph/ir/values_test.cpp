// Shapes, tensors, attributes and memory.
#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "ir/attributes.h"
#include "ir/declarations.h"
#include "ir/failure.h"
#include "support/graph_text.h"
#include "support/scratch.h"

namespace minirt::ir {
namespace {

using test::check_fails;

TEST_CASE("text joins numbers, types and shapes") {
  CHECK(text("axis ", -3, " of ", Shape{2, -1}, " ", DType::Int8, " ", 0.5) == "axis -3 of [2,-1] int8 0.5");
  CHECK(describe_bytes(512) == "512 B");
  CHECK(describe_bytes(4e12) == "4.0 TB");
  CHECK(describe({DType::Float32, Shape{1, kUnknown}}) == "float32[1,?]");
}

TEST_CASE("dimensions are edited within their bounds") {
  Dims dims{1, 2, 3};
  dims.insert(1, 9);
  dims.erase(0);
  dims.append(dims);
  CHECK(text(dims) == "[9,2,3,9,2,3]");
  CHECK(text(dims.slice(4), dims.permuted({2, 0})) == "[2,3][3,9]");
  check_fails([&] { dims.slice(4, 7); }, "axis 7");
  check_fails([] { Dims::filled(kMaxRank, 1).push_back(1); }, "rank 13");
  check_fails([] { normalize_axes(Dims{1, -2}, 3); }, "repeated");
}

TEST_CASE("sizes never overflow") {
  const std::int64_t huge = std::int64_t{1} << 61;
  CHECK(element_count({1 << 24, 1 << 24, 0}) == 0);
  check_fails([&] { element_count({huge, huge, 0}); }, "overflows");
  CHECK(element_count({2, kUnknown}) == kUnknown);
  check_fails([&] { element_count({huge, 8}); }, "overflows");
  check_fails([&] { size_in_bytes(DType::Float64, {huge}); }, "overflows");
  check_fails([] { size_in_bytes(DType::Float32, {0, -2}); }, "negative");
  check_fails([] { checked_add(INT64_MAX, 1); }, "overflows");
}

TEST_CASE("broadcasting proves only what is certain") {
  CHECK(text(broadcast({kUnknown, 1, kUnknown, 0}, {5, 3, kUnknown, 1, 1})) == "[5,3,-1,-1,0]");
  check_fails([] { broadcast({2, 3}, {4}); }, "[2,3] and [4]");
  CHECK(broadcasts_to({1, 3}, {kUnknown, 3}));
  CHECK_FALSE(broadcasts_to({kUnknown}, {kUnknown}));
  CHECK_FALSE(broadcasts_to({1, 1}, {3}));
}

TEST_CASE("tensors convert, and saturate") {
  const std::vector<double> values{-1e9, -1.5, std::nan(""), 1e9};
  CHECK(text(Tensor::from_doubles(DType::Int8, {4}, values).to_integers()) == "[-128,-1,0,127]");
  CHECK(Tensor::scalar(DType::Float16, 0.25).to_double() == 0.25);
  CHECK(test::parse_tensor("int64[]{9223372036854775807}").to_integer() == INT64_MAX);
  check_fails([] { Tensor::scalar(DType::Float32, 1).to_integers(); }, "expected integers");
  check_fails([&] { Tensor::from_doubles(DType::Float32, {3}, values); }, "4 values");
}

TEST_CASE("attributes check their kinds, and compare in any order") {
  const Attributes attributes{{"axis", 1}, {"mode", "linear"}, {"alpha", std::nanf("")}};
  CHECK(attributes.get_float("axis") == 1);
  CHECK(attributes.get_choice("mode", {"nearest", "linear"}) == 1);
  CHECK(attributes == Attributes{{"alpha", std::nanf("")}, {"mode", "linear"}, {"axis", 1}});
  CHECK_FALSE(Attributes{{"alpha", 0.0F}} == Attributes{{"alpha", -0.0F}});
  check_fails([&] { attributes.get_int("mode"); }, "'mode' must be an integer");
  check_fails([&] { attributes.get_int("group"); }, "'group' is missing");
  check_fails([&] { attributes.get_choice("mode", {"a", "b"}); }, "one of 'a', 'b'");
}

TEST_CASE("a proved type completes a declared one, or replaces it") {
  const Declaration declared{{DType::Float32, Shape{kUnknown, 3, kUnknown}}, {"n", "", "w"}};
  const Declaration completed = best_known_type(declared, {DType::Float32, Shape{kUnknown, kUnknown, 7}});
  CHECK(describe(completed.type) == "float32[?,3,7]");
  CHECK(completed.dimension_names.front() == "n");
  const Declaration replaced = best_known_type(declared, {DType::Int64, Shape{kUnknown, 4, 7}});
  CHECK(describe(replaced.type) == "int64[?,4,7]");
  CHECK(replaced.dimension_names.empty());
}

TEST_CASE("blocks of every size are aligned, and count against the limit until they are freed") {
  const auto budget = make_memory_budget(nullptr, 5'000'000);
  const MemoryScope scope(budget);
  for (const std::size_t bytes : {0, 1, 200'001, 4'300'001}) {
    const Block block = allocate_block(bytes);
    CHECK(reinterpret_cast<std::uintptr_t>(block.get()) % Allocator::kAlignment == 0);
    std::memset(block.get(), 1, bytes);
    check_fails([] { allocate_block(5'000'000); }, "limit of 5.0 MB");
  }
  CHECK(allocate_block(5'000'000).get() != nullptr);
  check_fails([] { allocate_block(SIZE_MAX); }, "out of memory");
}

}  // namespace
}  // namespace minirt::ir
