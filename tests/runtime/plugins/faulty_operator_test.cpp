// Whatever a custom operator does wrong is an error that names the node.
#include <stdexcept>

#include "api/internals.h"
#include "operators.h"

namespace minirt::test {
namespace {

/// Commits the fault that its attribute names.
class Faulty {
 public:
  explicit Faulty(const mp::CreateContext& node) : fault_(node.get_string("fault")) {
    if (fault_ == "create") throw std::runtime_error("thrown in create");
    if (fault_ == "attribute") node.get_int("fault");
  }

  void infer_types(const mp::TypeContext& node) const {
    if (fault_ == "type") node.set_output_type(0, static_cast<DType>(8));
    if (fault_ == "early shape") node.input(0).dim(0);
  }

  void infer_shapes(const mp::ShapeContext& node) const {
    if (fault_ == "no shape") return;
    if (fault_ == "axis") node.input(0).dim(1);
    if (fault_ == "input") node.input(1);
    if (fault_ == "early data") node.input(0).data<float>();
    if (fault_ == "rank") node.set_output_shape(0, mp::Shape(13, 1));
    if (fault_ == "negative") node.set_output_shape(0, {-2});
    node.set_output_shape(0, {fault_.starts_with("open") ? mp::kOpenSize : 2, 1});
  }

  std::size_t scratch_bytes(const mp::PlanContext& /*node*/) const { return fault_ == "scratch" ? -1 : 0; }

  void run(const mp::RunContext& node) const {
    if (fault_ == "fail") node.fail("it said so");
    if (fault_ == "throw") throw 7;
    if (fault_ == "other shape" || fault_ == "open, other shape") node.allocate_output(0, {3, 3});
    if (fault_ == "open, negative") node.allocate_output(0, {-1, 1});
    node.parallel_for(3, 1e6, [&](std::int64_t /*begin*/, std::int64_t end, int /*thread*/) {
      if (fault_ == "worker" && end == 3) throw std::runtime_error("thrown in a worker");
    });
  }

 private:
  std::string fault_;
};

TEST_CASE("each fault of an operator has its message") {
  const auto check = [](const std::string& fault, const std::string& words) {
    check_custom_fails({mp::define<Faulty>("mine", "Op")},
                       "y = mine.Op(float32[2]{1}, fault=\"" + fault + "\"); output y", "Op): " + words);
  };
  check("create", "thrown in create");
  check("attribute", "attribute 'fault' must be an integer");
  check("type", "the operator gave output 0 the unsupported type string");
  check("early shape", "a shape was asked for before it is known");
  check("no shape", "the operator set no shape for output 0");
  check("axis", "a tensor of rank 1 has no axis 1");
  check("input", "input 1 is missing");
  check("early data", "a tensor's elements were asked for before they are known");
  check("rank", "the operator gave output 0 a wrong shape: its rank is 13");
  check("negative", "the operator gave output 0 the shape [-2], which has a negative size");
  check("scratch", "its scratch memory has a negative size");
  check("fail", "it said so");
  check("throw", "the operator threw an exception");
  check("worker", "thrown in a worker");
  check("other shape", "the operator gave output 0 the shape [3,3] in the run, but [2,1] before");
  check("open, other shape", "the operator gave output 0 the shape [3,3] in the run, but [-1,1] before");
  check("open, negative", "the operator gave output 0 the shape [-1,1], which has a negative size");
  check("open", "the operator left the shape [-1,1] of output 0 open");
}

TEST_CASE("a node must have the attributes and operands that the operator wants") {
  const mp::Definition two = mp::define<Faulty>("mine", "Op").inputs(2).outputs(1);
  const std::string k = "const k: float32[] = {1}\n";
  check_custom_fails({two}, k + "y = mine.Op(k, k); output y", "attribute 'fault' is missing");
  check_custom_fails({two}, k + "y = mine.Op(k); output y", "has 1 input, but needs 2");
  check_custom_fails({two}, k + "y = mine.Op(_, k); output y", "input 0 is required");
  check_custom_fails({two}, k + "y, z = mine.Op(k, k); output y", "has 2 outputs, but needs 1");
  check_custom_fails({mp::define<Faulty>("mine", "Op")}, "y = mine.Op(fault=\"\"); output y",
                     "set no type for output 0");
}

TEST_CASE("a table that is wrong is refused") {
  const auto check = [](void (*change)(mp::Definition&), const std::string& words) {
    mp::Definition table = mp::define<Faulty>("mine", "Op").opsets(1, 3);
    change(table);
    check_custom_fails({table, mp::define<Faulty>("mine", "Op").opsets(4)},
                       "y = mine.Op(float32[]{1}, fault=\"\"); output y", words);
  };
  check([](mp::Definition& table) { table.abi_version = 2; }, "ABI version 2");
  check([](mp::Definition& table) { table.name = ""; }, "has no name");
  check([](mp::Definition& table) { table.first_opset = 5; }, "impossible range 5 to 3");
  check([](mp::Definition& table) { table.last_opset = 4; }, "duplicate operator mine::Op");
  check([](mp::Definition& table) { table.run = [](const void*, minirt_node*) { return 5; }; }, "failed with status 5");
  check(
      [](mp::Definition& table) {
        table.run = [](const void*, minirt_node*) -> int { throw std::logic_error("raw"); };
      },
      "threw an exception: raw");
  check(
      [](mp::Definition& table) {
        table.run = [](const void*, minirt_node* node) { return node->host->request_scratch(node, 8); };
      },
      "may ask for scratch memory only in prepare");
  CHECK_THROWS_WITH(load("y = Neg(float32[]{1}); output y", {.operators = {nullptr}}),
                    "ModelOptions::operators: an operator is null");
}

struct RefusesNegatives {
  float operator()(float x) const { return x >= 0 ? x : throw std::domain_error("negative"); }
};

TEST_CASE("a Session works again after its operator has failed") {
  const mp::Definition checked = mp::define_elementwise<RefusesNegatives>("", "Checked");
  Session session = *Session::create(load("input x: float32[]; y = Checked(x); output y", {.operators = {&checked}}));
  const auto failed = session.run({Internals::to_public(parse_tensor("float32[]{-1}"))});
  REQUIRE_FALSE(failed.ok());
  CHECK(failed.error().code == ErrorCode::Plugin);
  CHECK(run(session, {parse_tensor("float32[]{2}")})[0].to_double() == 2);
}

}  // namespace
}  // namespace minirt::test
