// Custom operators that are registered in code: what they are shown, and how they are found.
#include <doctest/doctest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "api/internals.h"
#include "ir/graph.h"
#include "operators.h"

namespace {
std::atomic<long> allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(bytes); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

namespace minirt::test {
namespace {

struct Scale {
  explicit Scale(const mp::CreateContext& node) : factor(node.get_float("factor", 10)) {}
  float operator()(float x) const { return factor * x; }
  float factor;
};

template <int kValue>
struct Fill {
  float operator()(float /*x*/) const { return kValue; }
};

TEST_CASE("an elementwise operator serves every floating-point type, and no other") {
  const mp::Definition scale = mp::define_elementwise<Scale>("mine", "Op");
  for (const std::string type : {"float32", "float64", "float16", "bfloat16"}) {
    check_custom({scale}, "input x: " + type + "; y = mine.Op(x, factor=2); output y", {type + "[2]{1.5,-3}"},
                 {type + "[2]{3,-6}"});
  }
  check_custom_fails({scale}, "y = mine.Op(int32[1]{1}); output y", "is int32 where the operator needs float32");
}

TEST_CASE("it gets dense tensors in ONNX's order, between kernels that use another") {
  const mp::Definition scale = mp::define_elementwise<Scale>("mine", "Op");
  const Model model = load(R"(
    opset 1 mine; input x: float32[2,3,40,50]; const w: float32[5,3,1,1] = random
    c = Conv(x, w); t = Transpose(c, perm=[0,1,3,2]); a = mine.Op(t); b = Mul(t, float32[]{10}); output a, b)",
                           {.operators = {&scale}});
  const Tensors outputs = run(model, random_inputs(model), 3);
  CHECK(difference(outputs[0], outputs[1], 0) == "");
}

TEST_CASE("the domain and the opset choose among operators, for one model alone") {
  const std::vector operators{mp::define_elementwise<Fill<1>>("mine", "Op").opsets(1, 2),
                              mp::define_elementwise<Fill<2>>("mine", "Op").opsets(4),
                              mp::define_elementwise<Fill<3>>("ai.onnx", "Other")};
  const std::string body = "; y = mine.Op(float32[]{0}); output y";
  check_custom(operators, "opset 2 mine" + body, {}, {"float32[]{1}"});
  check_custom(operators, "opset 9 mine" + body, {}, {"float32[]{2}"});
  check_custom_fails(operators, "opset 3 mine" + body, "not supported");
  check_custom(operators, "y = Other(float32[]{0}); output y", {}, {"float32[]{3}"});
  check_custom_fails(operators, "y = Op(float32[]{0}); output y", "not supported");
  check_refused("y = Other(float32[]{0}); output y", "not supported");
}

TEST_CASE("a Plugin node's name finds an operator of any domain, ahead of a built-in one") {
  const auto plugin = [](const std::string& name) {
    return "input x: float32[1,1,1,1]; c = Conv(x, float32[1,1,1,1]{1}); y = Plugin(c, name=\"" + name +
           "\"); output y";
  };
  const std::vector<std::string> x{"float32[1,1,1,1]{0}"};
  const std::vector operators{mp::define_elementwise<Fill<1>>("", "HSwish"), mp::define_elementwise<Fill<2>>("a", "Op"),
                              mp::define_elementwise<Fill<3>>("b", "Op"), mp::define_elementwise<Fill<4>>("b", "Only")};
  check_custom(operators, plugin("HSwish"), x, {"float32[1,1,1,1]{1}"});
  check_custom(operators, plugin("b::Op"), x, {"float32[1,1,1,1]{3}"});
  check_custom(operators, plugin("Only"), x, {"float32[1,1,1,1]{4}"});
  check_custom_fails(operators, plugin("Op"), "fits both a::Op and b::Op");
}

struct Seen {
  std::string text;
  int alive = 0;
};

/// Writes down what its constructor is shown.
struct Reader {
  Reader(const mp::CreateContext& node, void* user_data) : seen(*static_cast<Seen*>(user_data)) {
    seen.text =
        ir::text(node.opset(), " ", node.get_int("i"), " ", node.get_float("i"), " ", node.get_string("s"), " ",
                 node.get_ints("list"), node.get_ints("i"), node.get_ints("absent"), " ", node.get_floats("list").at(1),
                 " ", node.get_strings("s").at(0), " ", node.get_tensor("t").to_vector<std::int64_t>(),
                 node.constant(2)->to_vector<std::int64_t>(), " ", node.constant(0).has_value(), node.has_input(1),
                 node.has_attribute("name"), " ", node.info().size());
    ++seen.alive;
  }
  Reader(const Reader&) = delete;
  ~Reader() { --seen.alive; }

  static void run(const mp::RunContext& /*node*/) {}

  Seen& seen;
};

TEST_CASE("the constructor gets typed attributes and constants, from a node or from info") {
  Seen seen;
  const mp::Definition reader = mp::define<Reader>("mine", "Op").with_user_data(&seen);
  load(R"(opset 5 mine; input x: float32[1]
          y = mine.Op(x, _, int64[2]{8,9}, i=3, s="text", list=[1,2], t=int64[1]{7}); output y)",
       {.operators = {&reader}});
  CHECK(seen.text == "5 3 3 text [1,2][3][] 2 text [7][8,9] 000 0");

  for (const bool optimize : {true, false}) {
    ir::Model model = parse_model(R"(opset 11; input x: float32[1]; c = Constant(value=int64[2]{8,9})
                                     y = Plugin(x, _, c, name="Op", i=3, t=int64[1]{7}); output y)");
    model.graph->nodes().back().attributes.set({"info", R"({"i": 0, "s": "json", "list": [1, 2]})"});
    seen.text.clear();
    load(std::move(model), {.optimize = optimize, .operators = {&reader}});
    CHECK(seen.text == "11 3 3 json [1,2][3][] 2 json [7][8,9] 000 37");
  }
  CHECK(seen.alive == 0);
}

/// (x[N], repeats) -> the positive elements, their number, and x repeated. It uses all that an operator can ask for.
struct Positives {
  static void infer_types(const mp::TypeContext& node) { node.set_output_type(1, DType::Int64); }

  static void infer_shapes(const mp::ShapeContext& node) {
    node.set_output_shape(0, {mp::kOpenSize});
    node.set_output_shape(1, {});
    node.set_output_shape(2, {*node.input(1).data<std::int64_t>(), node.input(0).dim(-1)});
  }

  static std::size_t scratch_bytes(const mp::PlanContext& node) { return sizeof(float) * node.input(0).size(); }

  static void run(const mp::RunContext& node) {
    const float* x = node.input(0).data<float>();
    const std::int64_t size = node.input(0).size();
    float* kept = node.scratch<float>();
    node.require(reinterpret_cast<std::uintptr_t>(kept) % 64 == 0, "the scratch memory is not aligned");
    const std::int64_t count = std::copy_if(x, x + size, kept, [](float value) { return value > 0; }) - kept;
    std::copy_n(kept, count, node.allocate_output(0, {count}).data<float>());
    if (node.has_output(1)) *node.output(1).data<std::int64_t>() = count;
    node.parallel_for(*node.input(1).data<std::int64_t>(), 1e6, [&](std::int64_t begin, std::int64_t end, int thread) {
      node.require(thread < node.thread_count(), "the thread's number is too large");
      for (std::int64_t i = begin; i < end; ++i) std::copy_n(x, size, node.output(2).data<float>() + (i * size));
    });
  }
};

TEST_CASE("a shape may come from an input's value, or from the run") {
  const mp::Definition positives = mp::define<Positives>("mine", "Op").inputs(2).outputs(1, 3).reads_value(1);
  const Model model = load(R"(
    opset 1 mine; input x: float32[?]; input n: int64[]
    m = Add(n, int64[]{1}); p, count, r = mine.Op(x, m); y = Neg(p); output y, count, r)",
                           {.operators = {&positives}});
  CHECK(model.outputs()[1].dtype == DType::Int64);
  Session session = *Session::create(model, {.threads = 2});
  const auto check = [&](const char* x, const char* n, const Literals& expected) {
    const Tensors outputs = run(session, {parse_tensor(x), parse_tensor(n)});
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(difference(outputs[i], parse_tensor(expected[i])) == "");
  };
  check("float32[2]{1,-2}", "int64[]{1}", {"float32[1]{-1}", "int64[]{1}", "float32[2,2]{1,-2,1,-2}"});
  check("float32[2]{3,4}", "int64[]{0}", {"float32[2]{-3,-4}", "int64[]{2}", "float32[1,2]{3,4}"});
  check("float32[1]{-1}", "int64[]{-1}", {"float32[0]{}", "int64[]{0}", "float32[0,1]{}"});
  check("float32[2]{5,6}", "int64[]{1}", {"float32[2]{-5,-6}", "int64[]{2}", "float32[2,2]{5,6,5,6}"});

  REQUIRE(session.run().ok());
  const long before = allocations;
  const bool ran = session.run().ok();
  CHECK(allocations == before);
  CHECK(ran);

  check_custom({positives}, "p, _, r = mine.Op(float32[1]{1}, int64[]{1}); output p, r", {},
               {"float32[1]{1}", "float32[1,1]{1}"});
}

TEST_CASE("a table written by hand needs only a name and a run, and passes neither fold nor merge its nodes") {
  static constexpr minirt_step kCount = [](const void* state, minirt_node* node) {
    *static_cast<float*>(node->outputs[0].data) = ++*static_cast<float*>(const_cast<void*>(state));
    return 0;
  };
  float calls = 0;
  const minirt_operator counter{.abi_version = MINIRT_PLUGIN_ABI, .name = "Count", .user_data = &calls, .run = kCount};
  const Model model =
      load("const k: float32[] = {0}; a = Count(k); b = Count(k); y = Add(a, b); output y", {.operators = {&counter}});
  CHECK(run(model, {})[0].to_double() == 1 + 2);
  CHECK(run(model, {})[0].to_double() == 3 + 4);
}

}  // namespace
}  // namespace minirt::test
