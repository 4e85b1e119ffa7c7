// Runs the fuzz targets without libFuzzer, on the inputs that are kept in inputs/ and on seeded ones.
#include <doctest/doctest.h>

#include <filesystem>
#include <string>

#include "fuzz/harness.h"
#include "fuzz/targets.h"
#include "fuzz/trial.h"
#include "platform/files.h"
#include "support/graph_text.h"
#include "support/numbers.h"

namespace minirt::fuzz {
namespace {

void replay(const std::string& folder, void (*target)(std::string_view)) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator("inputs/" + folder)) {
    INFO(file.path().string());
    CHECK_NOTHROW(target(platform::read_file(file.path())));
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("every kept input is handled or refused") {
  replay("cache", try_cache);
  replay("edits", try_edits);
  replay("model", try_model);
  replay("npy", try_npy);
  replay("npz", try_npz);
  replay("plugin_info", try_plugin_info);
}

TEST_CASE("seeded choices damage a cache, convert frames and edit graphs without a finding") {
  test::Random random(1);
  for (int i = 0; i < 30; ++i) {
    CAPTURE(i);
    std::string choices(random.integer(1, 60), '\0');
    for (char& choice : choices) choice = static_cast<char>(random.integer(0, 255));
    CHECK_NOTHROW(try_cache(choices));
    CHECK_NOTHROW(try_frame(choices));
    CHECK_NOTHROW(try_edits(choices));
  }
}

/// Judges `got` as the `y` of these nodes for x = {3, 4}.
std::string judge(const std::string& nodes, const Result<Tensors>& got) {
  const ir::Model model = test::parse_model("input x: float32[2]; " + nodes + "; output y");
  const Tensors inputs{Internals::to_public(test::parse_tensor("float32[2]{3,4}"))};
  return departure(got, unwrap(Trial::reference(model.clone()).run(inputs)), model, inputs);
}

Tensors result(std::string_view literal) { return {Internals::to_public(test::parse_tensor(literal))}; }

/// The middle one of {3, 3.5, 4} may round either way.
std::string resized_bytes(const std::string& name) {
  return "h = Add(x, float32[]{0.5}); b = Cast(h, to=2); " + name + R"( = Resize(b, _, _, int64[1]{3}, mode="linear"))";
}

TEST_CASE("a wrong element, shape or refusal is a departure") {
  CHECK(judge("y = Neg(x)", result("float32[2]{-3,-4.5}")) == "element 1 of output 0 is -4.5, expected -4");
  CHECK(judge("y = Neg(x)", result("float32[2]{-3,nan}")) != "");
  CHECK(judge("y = Neg(x)", result("float32[1,2]{-3,-4}")) != "");
  CHECK(judge("h = Add(x, float32[]{0.5}); y = Floor(h)", result("float32[2]{3,5}")) != "");
  CHECK(judge("y = Unique(x)", result("float32[1]{3}")) != "");
  CHECK(judge(resized_bytes("y"), result("uint8[3]{3,6,4}")) != "");
  CHECK(judge("y = ArgMax(x)", result("int64[1]{0}")) != "");
  CHECK(judge("y = Neg(x)", Error{ErrorCode::Unsupported, "no"}) == "it fails: no");
}

TEST_CASE("what rounding, an overflow or a limit explains is no departure") {
  CHECK(judge("y = Neg(x)", result("float32[2]{-3,-4.000001}")) == "");
  CHECK(judge("y = Floor(x)", result("float32[2]{2,4}")) == "");
  CHECK(judge("s = Sign(x); y = Floor(s)", result("float32[2]{0,1}")) == "");
  CHECK(judge("s = Sign(x); y = Unique(s)", result("float32[2]{1,1}")) == "");
  CHECK(judge("t = Tile(x, int64[1]{16}); f = Floor(t); y = ReduceMax(f)", result("float32[1]{3}")) == "");
  CHECK(judge("n = Neg(x); y = NonZero(n)", result("int64[1,1]{0}")) == "");
  CHECK(judge("n = Neg(x); y = Unique(n)", result("float32[1]{-3}")) == "");
  CHECK(judge(resized_bytes("r") + "; y = Add(r, r)", result("uint8[3]{6,6,8}")) == "");
  CHECK(judge("y = Mul(x, float32[]{1e38})", result("float32[2]{3e38,3e38}")) == "");
  CHECK(judge("y = Mul(x, float32[]{inf})", Error{ErrorCode::Unsupported, "it holds a NaN"}) == "");
  CHECK(judge("y = Neg(x)", Error{ErrorCode::OutOfMemory, "no"}) == "");
}

}  // namespace
}  // namespace minirt::fuzz
