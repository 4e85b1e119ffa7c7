// The random generators, and Dropout.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/node.h"

namespace minirt::test {
namespace {

using Numbers = std::vector<double>;

Numbers draw(std::string_view call) { return run(load(graph_around(call, {})), {}).front().to_doubles(); }

double moment(const Numbers& numbers, int order, double centre = 0) {
  double sum = 0;
  for (const double number : numbers) sum += std::pow(number - centre, order);
  return sum / static_cast<double>(numbers.size());
}

double share_of(const Numbers& numbers, double value) {
  return static_cast<double>(std::ranges::count(numbers, value)) / static_cast<double>(numbers.size());
}

TEST_CASE("uniform numbers fill their interval, but for its upper end") {
  const Numbers numbers = draw("RandomUniform(shape=[20000], low=-1.0, high=3.0, seed=1.0)");
  CHECK(std::ranges::min(numbers) >= -1);
  CHECK(std::ranges::max(numbers) < 3);
  CHECK(std::abs(moment(numbers, 1) - 1) < 0.03);
  CHECK(std::abs(moment(numbers, 2, 1) - (16.0 / 12)) < 0.03);
  CHECK(std::ranges::max(draw("RandomUniformLike(bfloat16[20000]{0}, seed=1.0)")) < 1);
}

TEST_CASE("normal numbers have the moments of a Gaussian") {
  const Numbers numbers = draw("RandomNormalLike(int8[20000]{0}, dtype=11, mean=5.0, scale=2.0, seed=2.0)");
  CHECK(std::abs(moment(numbers, 1) - 5) < 0.05);
  CHECK(std::abs(moment(numbers, 2, 5) - 4) < 0.15);
  CHECK(std::abs(moment(numbers, 4, 5) - 48) < 4);
  check_node("RandomNormal(shape=[2], mean=1.5, scale=0.0)", {}, {"float32[2]{1.5}"});
  check_node_refused("RandomNormalLike(a)", {"int32[1]{0}"}, "dtype");
  check_node_refused("RandomNormal(shape=[-1])", {}, "negative");
}

TEST_CASE("Bernoulli and Multinomial follow their probabilities") {
  CHECK(std::abs(share_of(draw("Bernoulli(float32[20000]{0.2}, seed=3.0)"), 1) - 0.2) < 0.01);
  check_node("Bernoulli(a, dtype=9)", {"float32[2]{0, 1}"}, {"bool[2]{0, 1}"});
  const Numbers classes = draw("Multinomial(float32[1,4]{-inf, 1000, 1001.0986, -inf}, sample_size=20000, seed=4.0)");
  CHECK(std::abs(share_of(classes, 1) - 0.25) < 0.01);
  CHECK(share_of(classes, 0) + share_of(classes, 3) == 0);
  check_node_refused("Multinomial(a)", {"float32[1,2]{0, nan}"}, "log-probabilities");
}

TEST_CASE("a seed repeats a Session's draws, and without one nothing repeats") {
  const Model model = load(R"(
    seeded = RandomUniform(shape=[8], seed=5.0)
    p = RandomUniform(shape=[8]); q = RandomUniform(shape=[8])
    output seeded, p, q)");
  Session session = *Session::create(model);
  const Tensors first = run(session, {});
  const Tensors second = run(session, {});
  const Tensors elsewhere = run(model, {});
  CHECK(first[0] == elsewhere[0]);
  CHECK(first[0] != second[0]);
  CHECK(first[1] != first[2]);
  CHECK(first[1] != second[1]);
  CHECK(first[1] != elsewhere[1]);
}

TEST_CASE("Dropout passes its input on, except in training") {
  const std::string_view x = "float32[2]{1, -2}";
  check_node("Dropout(a, float32[]{0.9})", {x}, {x, "bool[2]{1}"});
  check_node("opset 7; Dropout(a)", {x}, {x, "float32[2]{1}"});
  check_node("Dropout(a, b, c)", {x, "float32[]{0.9}", "bool[]{0}"}, {x, "bool[2]{1}"});
  check_node("Dropout(a, b, c)", {x, "float32[]{0}", "bool[]{1}"}, {x, "bool[2]{1}"});
  check_node_refused("Dropout(a, b, c)", {x, "float32[]{1}", "bool[]{1}"}, "ratio");

  const Tensors outputs =
      run(load("y, mask = Dropout(float32[20000]{3}, float32[]{0.25}, bool[]{1}, seed=6); output y, mask"), {});
  Numbers expected = outputs[1].to_doubles();
  CHECK(std::abs(share_of(expected, 0) - 0.25) < 0.01);
  for (double& kept : expected) kept *= 4;
  CHECK(outputs[0].to_doubles() == expected);
}

}  // namespace
}  // namespace minirt::test
