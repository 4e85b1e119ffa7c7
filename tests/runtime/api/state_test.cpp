// Outputs that are carried into inputs, and sequences and optionals at a model's boundary.

#include <doctest/doctest.h>

#include "api/internals.h"
#include "api/session_state.h"
#include "heap.h"
#include "support/run.h"

namespace minirt::test {
namespace {

Tensor literal(std::string_view text) { return Internals::to_public(parse_tensor(text)); }

void check_holds(const Tensor& tensor, std::string_view expected) {
  CHECK(difference(Internals::to_ir(tensor), parse_tensor(expected)) == "");
}

std::string message_of(const Status& status) { return status ? "no failure" : status.error().message; }

/// A `row` out of range fails the run after the state has been written.
constexpr std::string_view kCache = R"(
  input item: float32[2,?,1]; input row: int64[]; input past: float32[2,?,1]
  present = Concat(past, item, axis=1); total = ReduceSum(present, keepdims=0); y = Gather(present, row)
  output total, present, y
)";

Session cache_session() {
  Session session = *Session::create(load(kCache), {.threads = 1});
  REQUIRE(session.carry("present", "past").ok());
  REQUIRE(session.set_input("past", literal("float32[2,0,1]{}")).ok());
  return session;
}

Status append(Session& session, std::string_view item, std::string_view row = "int64[]{0}") {
  return session.run({literal(item), literal(row)});
}

TEST_CASE("a state is read, set and reset") {
  Session session = *Session::create(load("input x: float32[2]; input h: float32[2]; y = Add(x, h); output y"));
  REQUIRE(session.carry("y", "h").ok());
  const auto step = [&] { return session.run({literal("float32[2]{1,2}")})->at(0); };
  const Tensor first = step();
  check_holds(step(), "float32[2]{2,4}");
  check_holds(*session.state("h"), "float32[2]{2,4}");
  check_holds(step(), "float32[2]{3,6}");
  check_holds(first, "float32[2]{1,2}");

  REQUIRE(session.set_state("h", literal("float32[2]{10,20}")).ok());
  check_holds(step(), "float32[2]{11,22}");
  session.reset_state();
  check_holds(step(), "float32[2]{1,2}");

  REQUIRE(session.set_input("h", literal("float32[2]{5,5}")).ok());
  step();
  check_holds(step(), "float32[2]{7,9}");
  session.reset_state();
  check_holds(step(), "float32[2]{6,7}");
}

TEST_CASE("a state starts from its input's default") {
  Session session = *Session::create(load("input h: float32[1] = {3}; y = Add(h, h); output y"));
  REQUIRE(session.carry(0, 0).ok());
  check_holds(session.run({})->at(0), "float32[1]{6}");
  check_holds(session.run({})->at(0), "float32[1]{12}");
}

TEST_CASE("a cache grows, and each copy of it that the caller keeps stays as it was") {
  Session session = cache_session();
  REQUIRE(append(session, "float32[2,2,1]{1,2,3,4}").ok());
  REQUIRE(append(session, "float32[2,1,1]{5,6}").ok());
  const Tensor kept = session.outputs()[1];
  REQUIRE(append(session, "float32[2,1,1]{7,8}").ok());
  check_holds(session.outputs()[0], "float32[]{36}");
  check_holds(session.outputs()[1], "float32[2,4,1]{1,2,5,7,3,4,6,8}");
  check_holds(*session.state("past"), "float32[2,4,1]{1,2,5,7,3,4,6,8}");
  session.reset_state();
  for (int step = 0; step < 4; ++step) REQUIRE(append(session, "float32[2,1,1]{0,9}").ok());
  check_holds(kept, "float32[2,3,1]{1,2,5,3,4,6}");

  REQUIRE(session.set_state("past", kept).ok());
  REQUIRE(append(session, "float32[2,1,1]{0,9}").ok());
  check_holds(session.outputs()[1], "float32[2,4,1]{1,2,5,0,3,4,6,9}");
}

TEST_CASE("going back to an earlier cache leaves the later ones as they were") {
  Session session = *Session::create(
      load("input x: float32[1]; input past: float32[n]; all = Concat(past, x, axis=0); output all: float32[m]"));
  REQUIRE(session.carry("all", "past").ok());
  const auto step = [&](std::string_view x) { return session.run({literal(x)})->at(0); };
  for (int count = 0; count < 3; ++count) step("float32[1]{1}");
  REQUIRE(session.set_input("past", step("float32[1]{2}")).ok());
  const Tensor kept = step("float32[1]{3}");
  session.reset_state();
  check_holds(step("float32[1]{4}"), "float32[5]{1,1,1,2,4}");
  check_holds(kept, "float32[5]{1,1,1,2,3}");
}

TEST_CASE("a cache that has room stays where it is") {
  Session session = cache_session();
  REQUIRE(append(session, "float32[2,40,1]{1}").ok());
  REQUIRE(append(session, "float32[2,1,1]{1}").ok());
  const std::byte* before = Internals::state(session).result(1).tensor.bytes();
  REQUIRE(append(session, "float32[2,1,1]{1}").ok());
  CHECK(Internals::state(session).result(1).tensor.bytes() == before);
}

TEST_CASE("a run that fails leaves the state as it was") {
  Session session = cache_session();
  for (int step = 0; step < 6; ++step) {
    REQUIRE(append(session, "float32[2,1,1]{1,2}").ok());
    CHECK(message_of(append(session, "float32[2,1,1]{70,80}", "int64[]{9}")).find("index 9") != std::string::npos);
  }
  REQUIRE(append(session, "float32[2,1,1]{0,0}").ok());
  check_holds(session.outputs()[1], "float32[2,7,1]{1,1,1,1,1,1,0,2,2,2,2,2,2,0}");
}

TEST_CASE("a state of zeros takes its batch from the first run that succeeds") {
  Session session = *Session::create(load(R"(
    input x: float32[batch]; input row: int64[]; input h: float32[batch]
    y = Add(x, h); z = Gather(y, row); output y: float32[batch], z)"));
  REQUIRE(session.carry("y", "h").ok());
  CHECK(message_of(append(session, "float32[3]{1}", "int64[]{9}")).find("index 9") != std::string::npos);
  check_holds(*session.state("h"), "float32[3]{0}");
  for (int step = 0; step < 2; ++step) REQUIRE(append(session, "float32[1]{5}").ok());
  check_holds(session.outputs()[0], "float32[1]{10}");
}

TEST_CASE("an axis that the output does not name is not taken for the length of a cache") {
  Session session = *Session::create(load("input x: float32[n]; input h: float32[m]; y = Add(x, h); output y"));
  REQUIRE(session.carry("y", "h").ok());
  CHECK(message_of(session.run({ones({1})})).find("give it the state to start from") != std::string::npos);
}

TEST_CASE("what cannot be carried is refused") {
  Session session = *Session::create(load(kCache));
  CHECK(message_of(session.carry("total", "past")) ==
        "output 'total' cannot be carried into input 'past': it is float32[], and the input is float32[2,?,1]");
  CHECK(message_of(session.state("past")) == "nothing is carried into input 'past'");
  REQUIRE(session.carry("present", "past").ok());
  CHECK(message_of(session.bind_output("present", ones({2, 1, 1}))).find("since it is carried") != std::string::npos);
  CHECK(message_of(append(session, "float32[2,1,1]{1}")).find("give it the state to start from") != std::string::npos);
}

TEST_CASE("a result that its input cannot take fails the run that made it") {
  Session session = *Session::create(load("input h: float32[2]; input n: int64[1]; y = Tile(h, n); output y"));
  REQUIRE(session.carry("y", "h").ok());
  CHECK(message_of(session.run({literal("int64[1]{2}")})).find("input 'h' must be float32[2]") != std::string::npos);
  CHECK(session.run({literal("int64[1]{1}")}).ok());
}

TEST_CASE("an output that is bound over an input or another output is refused") {
  Session session = *Session::create(load("input x: float32[2]; y = Neg(x); z = Exp(x); output y, z"));
  Tensor all = ones({4});
  const Tensor front = *Tensor::borrow({2}, all.data<float>());
  const Tensor middle = *Tensor::borrow({2}, all.data<float>() + 1);
  const Tensor back = *Tensor::borrow({2}, all.data<float>() + 2);
  REQUIRE(session.bind_output("y", middle).ok());
  CHECK(message_of(session.run({front})).find("output 'y' is bound to memory that input 'x' uses") == 0);
  REQUIRE(session.bind_output("y", back).ok());
  CHECK(session.run({front}).ok());
  REQUIRE(session.bind_output("z", back).ok());
  CHECK(message_of(session.run({front})).find("output 'z' is bound to memory that output 'y' uses") == 0);
}

TEST_CASE("a sequence goes in and comes out, and can be carried") {
  Session session = *Session::create(
      load("input all: sequence<float32>; input x: float32[?]; more = SequenceInsert(all, x); output more"));
  CHECK(session.model().inputs()[0].is_sequence);
  CHECK(session.model().outputs()[0].is_sequence);
  CHECK(message_of(session.set_input("all", ones({1}))) == "input 'all' is a sequence, but is given a tensor");
  CHECK(message_of(session.set_sequence("all", {literal("int64[1]{1}")})).find("must be float32") != std::string::npos);
  {
    std::vector<float> lent{7};
    REQUIRE(session.set_sequence("all", {*Tensor::borrow({1}, lent.data())}).ok());
  }
  REQUIRE(session.run({ones({2})}).ok());
  REQUIRE(session.run({ones({3})}).ok());
  const std::vector<Tensor> result = *session.output_sequence(0);
  REQUIRE(result.size() == 2);
  check_holds(result[0], "float32[1]{7}");
  check_holds(result[1], "float32[3]{1}");

  REQUIRE(session.carry("more", "all").ok());
  for (int step = 0; step < 3; ++step) REQUIRE(session.run({ones({1})}).ok());
  CHECK(session.output_sequence(0)->size() == 4);
}

TEST_CASE("an optional may be left out, and may come out without a value") {
  Session session = *Session::create(load(
      "input maybe: optional<float32>; has = OptionalHasElement(maybe); same = Identity(maybe); output has, same"));
  CHECK(session.model().inputs()[0].is_optional);
  REQUIRE(session.run().ok());
  check_holds(session.outputs()[0], "bool[]{0}");
  CHECK_FALSE(session.has_output(1));
  REQUIRE(session.run({literal("float32[2]{3,4}")}).ok());
  check_holds(session.outputs()[0], "bool[]{1}");
  CHECK(session.has_output(1));
  check_holds(session.outputs()[1], "float32[2]{3,4}");
}

}  // namespace
}  // namespace minirt::test
