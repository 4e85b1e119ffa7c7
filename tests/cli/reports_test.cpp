// The commands that report: bench, inspect, test and ops.
#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "workspace.h"

namespace minirt::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kConvolution =
    "input image: float32[?,3,8,8]; const w: float32[4,3,1,1] = random; c = Conv(image, w); y = Relu(c); output y";

Json step_of(const Json& plan, const std::string& operation) {
  for (const Json& step : plan.at("steps")) {
    if (step.at("operation") == operation) return step;
  }
  FAIL("no step ", operation, " in ", plan.dump());
  return {};
}

TEST_CASE_FIXTURE(Workspace, "bench makes up inputs, and reports one JSON object") {
  save_model("m.onnx", kConvolution);
  const Outcome outcome = run_minirt({"bench", "m.onnx", "--runs", "3", "--json"});
  check_holds(outcome.err, "is taken as [1,3,8,8]");
  const Json report = Json::parse(outcome.out);
  CHECK(report.at("runs") == 3);
  for (const char* key : {"load_ms", "median_ms", "peak_rss_mb"}) CHECK(report.at(key) > 0);
  CHECK(report.at("min_ms") <= report.at("median_ms"));
  CHECK(report.at("median_ms") <= report.at("max_ms"));
}

TEST_CASE_FIXTURE(Workspace, "bench --profile gives each step's kernel, work and time") {
  save_model("m.onnx", kConvolution);
  const Json report =
      Json::parse(succeeds({"bench", "m.onnx", "--runs", "2", "--profile", "--json", "--shape", "image=5x3x8x8"}));
  const Json step = step_of(report.at("profile"), "Conv+Relu");
  CHECK(step.at("output_shape") == Json{5, 4, 8, 8});
  CHECK(step.at("flops") == 2 * 5 * 4 * 8 * 8 * 3);
  CHECK(step.at("ms") > 0);
  const std::string table = succeeds({"bench", "m.onnx", "--runs", "2", "--profile"});
  check_holds(table, "GFLOP/s");
  check_holds(table, step.at("kernel").get<std::string>());
}

TEST_CASE_FIXTURE(Workspace, "bench --trace writes runs that hold their steps one after another") {
  save_model("m.onnx", "input x: float32[4,4]; p = Softmax(x); y = LogSoftmax(p); output y");
  save_text("trace.json", "an older trace");
  succeeds({"bench", "m.onnx", "--runs", "3", "--trace", "trace.json"});
  constexpr double kRounding = 0.01;
  const Json trace = Json::parse(read_text("trace.json"));
  std::string slices;
  double reached = 0;
  double run_end = 0;
  for (const Json& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    const bool is_run = event.at("cat") == "run";
    slices += (is_run ? event.at("name") : event.at("args").at("node")).get<std::string>() + " ";
    const double start = event.at("ts");
    const double end = start + event.at("dur").get<double>();
    CHECK(start + kRounding >= (is_run ? run_end : reached));
    if (is_run) run_end = end;
    CHECK(end <= run_end + kRounding);
    reached = is_run ? start : end;
  }
  CHECK(slices == "run p y run p y run p y ");
  CHECK(files_in(".") == Words{"m.onnx", "trace.json"});
}

TEST_CASE_FIXTURE(Workspace, "bench --trace gives times to the nanosecond, and not to a number of digits") {
  save_model("m.onnx", "input x: float32[4,4]; p = Softmax(x); y = LogSoftmax(p); output y");
  succeeds({"bench", "m.onnx", "--runs", "10", "--trace", "trace.json"});
  bool has_fraction = false;
  for (const Json& event : Json::parse(read_text("trace.json")).at("traceEvents").get<std::vector<Json>>()) {
    for (const char* key : {"ts", "dur"}) {
      const double nanoseconds = 1000 * event.value(key, 0.0);
      CHECK(std::abs(nanoseconds - std::round(nanoseconds)) < 1e-3);
      has_fraction |= std::llround(nanoseconds) % 10 != 0;
    }
  }
  CHECK(has_fraction);
}

/// What `command` says that it takes the open sizes as.
std::string taken(const char* command, const std::string& graph, const Words& more = {}) {
  save_model("m.onnx", graph);
  const Outcome outcome = run_minirt(joined({command, "m.onnx"}, more));
  CHECK_MESSAGE(outcome.status == 0, outcome.err);
  return outcome.err;
}

TEST_CASE_FIXTURE(Workspace, "open sizes are made as is usual for a picture, a sequence or a sound") {
  const std::string picture = "input x: float32[?,?,?,?]; y = MaxPool(x, kernel_shape=[5,5]); output y";
  check_holds(taken("bench", picture, {"--runs", "1"}), "is taken as [1,3,224,224]; --shape");
  check_holds(taken("verify", picture), "[1,3,224,224]");
  const auto planned = [](const std::string& inputs) {
    return taken("inspect", inputs + "; y = Identity(x); output y", {"--plan"});
  };
  check_holds(planned("input x: uint8[?,?,?,3]"), "[1,224,224,3]");
  check_holds(planned("input x: int64[?,?]"), "[1,128]");
  check_holds(planned("input x: float32[?,?,80]"), "[1,128,80]");
  check_holds(planned("input x: float32[seq,batch,8]"), "[128,1,8]");
  check_holds(planned("input x: float32[?,?]"), "[1,16000]");
  check_holds(planned("input x: float32[1,1,?]"), "[1,1,16000]");
  check_holds(planned("input x: float32[batch,2,past_length,4]"), "[1,2,0,4]");
}

TEST_CASE_FIXTURE(Workspace, "open sizes follow given inputs, and are tried until they work or --shape is asked for") {
  save_tensor("a.npy", "float32[3,7]{1}");
  const std::string sum = "input a: float32[n,t]; input b: float32[n,t]; y = Add(a, b); output y";
  check_holds(taken("verify", sum, {"a.npy"}), "is taken as [3,7]");
  const auto needing = [](const std::string& side) {
    return "input x: float32[1,?,?,?]; y = Concat(x, float32[1,1," + side + "," + side + "]{0}, axis=0); output y";
  };
  check_holds(taken("bench", needing("320"), {"--runs", "1"}), "is taken as [1,1,320,320]");
  save_model("m.onnx", needing("37"));
  for (const char* command : {"bench", "verify"}) check_fails({command, "m.onnx"}, 1, "Give the sizes with --shape");
  succeeds({"verify", "m.onnx", "--shape", "x=1x1x37x37"});
}

TEST_CASE_FIXTURE(Workspace, "inspect shows the interface, the operators and the plan") {
  save_model("m.onnx", kConvolution);
  check_holds(succeeds({"inspect", "m.onnx"}), "inputs:\n  image  float32[?,3,8,8]\n");
  const Json report = Json::parse(succeeds({"inspect", "m.onnx", "--json", "--plan"}));
  CHECK(report.at("outputs").at(0).at("shape") == Json{nullptr, 4, 8, 8});
  CHECK(report.at("operators") == Json{{"Conv", 1}, {"Relu", 1}});
  CHECK(report.at("weight_bytes") == 48);
  CHECK(step_of(report.at("plan"), "Conv+Relu").at("device") == "cpu");
  CHECK(succeeds({"inspect", "m.onnx", "--plan", "--no-optimize"}).find("Conv+Relu") == std::string::npos);
}

TEST_CASE_FIXTURE(Workspace, "inspect --dot draws the graph after optimization, or as written") {
  save_model("m.onnx", "input x: float32[2]; a = Identity(x); y = Relu(a); output y");
  check_holds(succeeds({"inspect", "m.onnx", "--dot", "--no-optimize"}), "Identity");
  check_holds(succeeds({"inspect", "m.onnx", "--dot", "--skip", "eliminate_identity,fuse_activation"}), "Identity");
  const std::string drawing = succeeds({"inspect", "m.onnx", "--dot"});
  CHECK(drawing.starts_with("digraph"));
  CHECK(drawing.find("Identity") == std::string::npos);
  check_fails({"inspect", "m.onnx", "--dot", "--json"}, 2, "exclude each other");
}

TEST_CASE_FIXTURE(Workspace, "inspect works on a model that cannot run, and its names stay text") {
  ir::Model model = parse_model("opset 1 mine; input x: float32[1]; y = mine.Thing(x); output y");
  model.graph->inputs()[0]->name = "\"名\\\n\x7f\xff";
  save_model("m.onnx", model);
  const Json report = Json::parse(succeeds({"inspect", "m.onnx", "--json"}));
  CHECK(report.at("inputs").at(0).at("name") == "\"名\\\n\x7f\xef\xbf\xbd");
  CHECK(report.at("unsupported") == Json::array({"mine::Thing"}));
  const std::string text = succeeds({"inspect", "m.onnx"});
  check_holds(text, R"("名\\x0a\x7f\xff)");
  check_holds(text, "mine::Thing  not supported");

  const std::string right_to_left{'\xe2', '\x80', '\xae'};
  model.graph->inputs()[0]->name = "<a>\x1b" + right_to_left + "z";
  save_model("m.onnx", model);
  check_holds(succeeds({"inspect", "m.onnx", "--json"}), R"(<a>\u001b\u202ez)");
  check_holds(succeeds({"inspect", "m.onnx", "--dot"}), "<b>&#60;a&#62;????z</b>");
}

/// A case in which Identity gets `given` and must give `expected`.
void save_case(const std::string& folder, const std::string& type, const std::string& given,
               const std::string& expected) {
  save_model(folder + "/model.onnx", "input x: " + type + "; y = Identity(x); output y");
  save_tensor(folder + "/test_data_set_0/input_0.pb", type + given);
  save_tensor(folder + "/test_data_set_0/output_0.pb", type + expected);
}

TEST_CASE_FIXTURE(Workspace, "test judges by the element, the largest element and tolerance.txt") {
  save_case("good/relative", "float32", "[1]{1000.9}", "[1]{1000}");
  save_case("good/deep/largest", "float32", "[2]{1000,0.09}", "[2]{1000,0}");
  save_case("good/special", "float32", "[2]{nan,inf}", "[2]{nan,inf}");
  save_case("good/wide", "float32", "[1]{1.4}", "[1]{1}");
  save_text("good/wide/tolerance.txt", "0.5\n");
  CHECK(succeeds({"test", "good"}) == "4 passed, 0 failed\n");

  save_case("bad/relative", "float32", "[1]{1001.2}", "[1]{1000}");
  save_case("bad/largest", "float32", "[3]{inf,1000,0.11}", "[3]{inf,1000,0}");
  save_case("bad/nan", "float32", "[1]{nan}", "[1]{1}");
  save_case("bad/infinite", "float32", "[1]{1}", "[1]{inf}");
  save_case("bad/integer", "int64", "[1]{9007199254740993}", "[1]{9007199254740992}");
  save_case("bad/shape", "float32", "[1]{1}", "[]{1}");
  save_case("bad/exact", "float32", "[1]{1.0000001}", "[1]{1}");
  save_text("bad/exact/tolerance.txt", "0");
  save_model("bad/no_data/model.onnx", kConvolution);
  const Outcome outcome = run_minirt({"test", "good", "bad"});
  CHECK(outcome.status == 1);
  check_holds(outcome.out, "FAIL largest: test_data_set_0/output_0.pb: 1 of 3 differ; at [2]");
  check_holds(outcome.out, "4 passed, 8 failed\n");
  check_fails({"test", "good/wide/test_data_set_0"}, 1, "no folder in it holds a model.onnx");
}

TEST_CASE_FIXTURE(Workspace, "test excuses known failures, and only those") {
  save_case("cases/one", "float32", "[1]{1}", "[1]{2}");
  save_case("cases/one_more", "float32", "[1]{1}", "[1]{2}");
  save_text("known.txt", "# one_more\none: the reason\n");
  check_holds(run_minirt({"test", "cases", "--known-failures", "known.txt"}).out,
              "0 passed, 1 failed, 1 known failure\n");
  save_text("more.txt", "one_more\n");
  succeeds({"test", "cases", "--known-failures", "known.txt", "--known-failures", "more.txt"});
}

TEST_CASE_FIXTURE(Workspace, "test reads text as Windows saves it, and names with spaces") {
  const std::string mark = "\xef\xbb\xbf";
  save_case("cases/wide", "float32", "[1]{1.4}", "[1]{1}");
  save_text("cases/wide/tolerance.txt", mark + "0.5\r\n");
  save_case("cases/my case", "float32", "[1]{1}", "[1]{2}");
  save_text("known.txt", mark + "my case\r\n");
  CHECK(succeeds({"test", "cases", "--known-failures", "known.txt"}) == "1 passed, 0 failed, 1 known failure\n");
  save_text("known.txt", std::string("\xff\xfem\0y\0", 6));
  check_fails({"test", "cases", "--known-failures", "known.txt"}, 1, "known.txt: it is in UTF-16");
}

TEST_CASE_FIXTURE(Workspace, "test wants a case with error.txt refused, in words that its folder does not supply") {
  save_text("truncated/model.onnx", "");
  save_text("truncated/error.txt", "Anything.\nwords: model.onnx EMPTY\n");
  succeeds({"test", "truncated"});
  save_text("truncated/error.txt", "words: truncated");
  check_holds(run_minirt({"test", "truncated"}).out, "the message lacks 'truncated'");

  save_model("fine/model.onnx", "input x: float32[1]; y = Neg(x); output y");
  save_tensor("fine/input_0.npy", "float32[1]{1}");
  save_text("fine/error.txt", "words:");
  check_holds(run_minirt({"test", "fine"}).out, "should have been refused");
}

TEST_CASE_FIXTURE(Workspace, "the operator table in the docs is the registry's") {
  check_holds(succeeds({"ops"}), "\ncom.microsoft::Gelu ");
  const bool is_current = succeeds({"ops", "--markdown"}) == read_text(source_path("docs/operators.md"));
  CHECK_MESSAGE(is_current, "run: build/minirt ops --markdown > docs/operators.md");
}

TEST_CASE_FIXTURE(Workspace, "inspect shows a model's metadata") {
  const std::string model = source_path("apps/examples/decode/model.onnx");
  check_holds(succeeds({"inspect", model}), "metadata:\n  vocabulary  0123456789\n");
  CHECK(Json::parse(succeeds({"inspect", model, "--json"})).at("metadata").at("vocabulary") == "0123456789");
}

}  // namespace
}  // namespace minirt::test
