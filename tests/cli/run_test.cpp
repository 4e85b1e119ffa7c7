// minirt run: where inputs go, where outputs go, and what is refused. Also the help and the exit statuses.
#include <doctest/doctest.h>

#include "api/internals.h"
#include "minirt/minirt.hpp"
#include "workspace.h"

namespace minirt::test {
namespace {

/// z = (a - b) * scale, with files that hold 5, 7 and 1, 2.
class Subtraction : Workspace {
 public:
  Subtraction() {
    save_model("m.onnx",
               "input a: float32[2]; input scale: float32[] = {1}; input b: float32[2]\n"
               "d = Sub(a, b); z = Mul(d, scale); output z");
    save_tensor("big.npy", "float32[2]{5,7}");
    save_tensor("small.npy", "float32[2]{1,2}");
  }

  static std::string result(const Words& inputs) { return succeeds(joined({"run", "m.onnx"}, inputs)); }
};

constexpr const char* kForward = "z: float32[2]\n  4, 5\n";
constexpr const char* kBackward = "z: float32[2]\n  -4, -5\n";

Tensor literal(std::string_view text) { return Internals::to_public(parse_tensor(text)); }

TEST_CASE_FIXTURE(Subtraction, "inputs go by name, and the rest in order past those with a default") {
  CHECK(result({"big.npy", "small.npy"}) == kForward);
  CHECK(result({"b=big.npy", "small.npy"}) == kBackward);
  CHECK(result({"big.npy", "--threads", "2", "a=small.npy"}) == kBackward);

  save_tensor("b.pb", "float32[2]{5,7}", "b");
  save_tensor("other.pb", "float32[2]{5,7}", "no_such_input");
  CHECK(result({"b.pb", "small.npy"}) == kBackward);
  CHECK(result({"other.pb", "small.npy"}) == kForward);
  CHECK(result({"a=b.pb", "small.npy"}) == kForward);

  REQUIRE(write_tensors("named.npz", {{"b", literal("float32[2]{5,7}")}, {"a", literal("float32[2]{1,2}")}}).ok());
  REQUIRE(write_tensors("unnamed.npz", {{"", literal("float32[2]{5,7}")}, {"", literal("float32[2]{1,2}")}}).ok());
  CHECK(result({"named.npz"}) == kBackward);
  CHECK(result({"unnamed.npz"}) == kForward);
  CHECK(result({"b=named.npz", "small.npy"}) == kBackward);

  save_tensor("ten.npy", "float32[]{10}");
  CHECK(result({"scale=ten.npy", "big.npy", "small.npy"}) == "z: float32[2]\n  40, 50\n");
}

TEST_CASE_FIXTURE(Subtraction, "file names may hold '=', spaces, capitals and other scripts") {
  for (const char* name : {"b=1.npy", "lr=0.1/x.npy", "my input.NPY", "输入.npy"}) {
    save_tensor(name, "float32[2]{5,7}");
    CHECK(result({name, "small.npy"}) == kForward);
    CHECK(result({std::string("b=") + name, "small.npy"}) == kBackward);
  }
}

TEST_CASE_FIXTURE(Subtraction, "inputs that do not fit are refused with status 1") {
  check_fails({"run", "m.onnx", "big.npy"}, 1, "no file was given for 'b' float32[2]");
  check_fails({"run", "m.onnx", "big.npy", "big.npy", "big.npy"}, 1, "1 tensor too many");
  check_fails({"run", "m.onnx", "c=big.npy"}, 1, "there is no input 'c'");
  check_fails({"run", "m.onnx", "a=big.npy", "a=small.npy"}, 1, "'a' is given twice");
  check_fails({"run", "m.onnx", "a=absent.npy"}, 1, "error: absent.npy: ");
  check_fails({"run", "absent.onnx"}, 1, "error: absent.onnx: ");
  save_text("notes.txt", "some text");
  check_fails({"run", "m.onnx", "notes.txt"}, 1, "notes.txt: this is not a tensor file");
}

TEST_CASE_FIXTURE(Workspace, "another numeric type is converted and a batch axis added, unless integers would change") {
  save_model("m.onnx", "input x: int32[?,2]; y = Identity(x); output y");
  save_tensor("x.npy", "float64[2]{3,-4}");
  const Outcome outcome = run_minirt({"run", "m.onnx", "x.npy"});
  CHECK(outcome.out == "y: int32[1,2]\n  3, -4\n");
  check_holds(outcome.err, "given as float64[2], and is fed as int32[1,2]");

  for (const char* unfit : {"float32[1,2]{1,0.5}", "int64[1,2]{1,2147483648}", "float32[1,2]{1,nan}"}) {
    save_tensor("x.npy", unfit);
    check_fails({"run", "m.onnx", "x.npy"}, 1, "cannot hold the value");
  }
  save_model("m.onnx", "input x: float32[1]; y = Identity(x); output y");
  save_tensor("x.npy", "int64[1]{16777217}");
  check_fails({"run", "m.onnx", "x.npy"}, 1, "cannot hold the value 16777217");
  save_tensor("x.npy", "float64[1]{1e300}");
  check_fails({"run", "m.onnx", "x.npy"}, 1, "x.npy: input 'x' is float32, which cannot hold the value 1e+300");
}

TEST_CASE_FIXTURE(Workspace, "channels at the wrong end are named as that, with the way out") {
  const auto check_refusal = [](const std::string& declared, const std::string& given, std::string_view words) {
    save_model("m.onnx", "input x: float32" + declared + "; y = Identity(x); output y");
    save_tensor("x.npy", "uint8" + given + "{0}");
    check_fails({"run", "m.onnx", "x.npy"}, 1, words);
  };
  check_refusal("[1,3,4,5]", "[4,5,3]", "(CHW), but is uint8[4,5,3], which looks like the channels last (HWC)");
  check_refusal("[?,3,?,?]", "[2,4,5,3]", "x.transpose(0, 3, 1, 2)");
  check_refusal("[1,4,5,3]", "[3,4,5]", "x.transpose(1, 2, 0)");
  check_refusal("[1,3,4,5]", "[1,4,6,3]", "must be float32[1,3,4,5], but is");
}

TEST_CASE_FIXTURE(Workspace, "--top lists the best classes of each row, with their labels") {
  save_model("m.onnx", "input x: float32; y = Identity(x); output y");
  save_text("labels.txt",
            "\xef\xbb\xbf"
            "cat\r\nhot dog\r\n\x1b[2J\r\n\r\n");
  const auto top = [](const std::string& scores, const Words& flags) {
    save_tensor("x.npy", "float32" + scores);
    return run_minirt(joined({"run", "m.onnx", "x.npy"}, flags));
  };
  const Outcome logits = top("[1,3,1,1]{1,3,-20}", {"--top", "2", "--labels", "labels.txt", "-o", "y.npy"});
  CHECK(logits.out ==
        "y: float32[1,3,1,1]\n"
        "  class  score  probability  label\n"
        "      1      3        88.1%  hot dog\n"
        "      0      1        11.9%  cat\n");
  CHECK(logits.err == "");
  CHECK(file_difference("y.npy", "float32[1,3,1,1]{1,3,-20}") == "");

  check_holds(top("[3]{0.25,0.25,0.5}", {"--labels", "labels.txt"}).out,
              "50.0%  \\x1b[2J\n      0   0.25        25.0%");
  check_holds(top("[2,2]{1,0,nan,-5}", {"--top", "1"}).out, "row 1:\n  class  score  probability\n      1     -5");
  check_holds(top("[1,4]{0}", {"--labels", "labels.txt"}).err, "has 4 classes, but the file has 3 labels");
  check_holds(top("[1,2,2,2]{0}", {"--top", "1"}).err, "is not shaped like class scores");
  check_fails({"run", "m.onnx", "x.npy", "--labels", "absent.txt"}, 1, "absent.txt: cannot open");
  check_fails({"run", "m.onnx", "x.npy", "--top", "0"}, 2, "--top takes");
}

TEST_CASE_FIXTURE(Workspace, "--output asks only for the inputs that its tensor needs, and accepts all") {
  save_model("m.onnx", "input a: float32[1]; input b: float32[1]; p = Neg(a); q = Neg(b); y = Add(p, q); output y");
  save_tensor("one.npy", "float32[1]{1}");
  save_tensor("two.npy", "float32[1]{2}");
  for (const Words& files : {Words{"two.npy"}, {"b=two.npy"}, {"one.npy", "two.npy"}, {"a=one.npy", "two.npy"}}) {
    CHECK(succeeds(joined({"run", "m.onnx", "--output", "q"}, files)) == "q: float32[1]\n  -2\n");
  }
  check_fails({"run", "m.onnx", "a=one.npy", "--output", "q"}, 1, "no file was given for 'b' float32[1]\n");
  check_fails({"run", "m.onnx", "one.npy", "--output", "ghost"}, 1, "no tensor 'ghost'");
  CHECK(succeeds({"run", "m.onnx", "two.npy", "--output", "q", "--keep-fp32", "q,y"}) == "q: float32[1]\n  -2\n");
  check_fails({"run", "m.onnx", "two.npy", "--output", "q", "--keep-fp32", "ghost"}, 1, "no node 'ghost'");
}

TEST_CASE_FIXTURE(Subtraction, "outputs go to .npy, .npz or a folder") {
  CHECK(result({"big.npy", "small.npy", "-o", "z.npy"}) == "");
  CHECK(file_difference("z.npy", "float32[2]{4,5}") == "");

  check_fails({"run", "m.onnx", "big.npy", "--output", "d"}, 1, "no file was given for");
  const Words two{"run", "m.onnx", "big.npy", "small.npy", "--output", "z", "--output", "d", "-o"};
  const auto with = [&](const Words& more) { return joined(two, more); };
  check_fails(with({"both.npy"}), 1, "takes one output, but there are 2");
  succeeds(with({"both.npz"}));
  const auto both = read_tensors("both.npz");
  REQUIRE(both.ok());
  CHECK(both->at(0).name + both->at(1).name == "zd");

  succeeds(with({"deep/folder"}));
  CHECK(files_in("deep/folder") == Words{"d.npy", "z.npy"});
  succeeds(with({"protos", "--format", "pb"}));
  CHECK(file_difference("protos/output_1.pb", "float32[2]{4,5}") == "");
  CHECK(read_tensors("protos/output_1.pb")->at(0).name == "d");
  check_fails(with({"big.npy/inside"}), 1, "cannot make the folder");
}

TEST_CASE_FIXTURE(Workspace, "names from a model stay text on the terminal and in file names") {
  ir::Model model =
      parse_model("input x: float32[]; a = Neg(x); b = Abs(x); c = Relu(x); d = Exp(x); output a, b, c, d");
  const Words names{"../up", "_._up", "\x1b[2J\xff\n", std::string(300, 'n')};
  for (std::size_t i = 0; i < names.size(); ++i) model.graph->outputs()[i]->name = names[i];
  save_model("m.onnx", model);
  save_tensor("x.npy", "float32[]{-2}");

  check_holds(succeeds({"run", "m.onnx", "x.npy"}), R"(\x1b[2J\xff\x0a: float32[])");
  succeeds({"run", "m.onnx", "x.npy", "-o", "out"});
  CHECK(files_in("out") == Words{"_._up.npy", "_._up_2.npy", "__2J__.npy", std::string(200, 'n') + ".npy"});
  CHECK(file_difference("out/_._up.npy", "float32[]{2}") == "");
}

TEST_CASE_FIXTURE(Workspace, "leading values are printed to five digits, and integers in full") {
  const std::string folder = source_path("tests/cases/core/plugin_myselu/");
  check_holds(succeeds({"run", folder + "model.onnx", folder + "input_0.npy"}),
              "3.9281, 5.9852, 3.9281, 5.9852, 8.9989");
  save_model("m.onnx", "input x: uint64[1]; y = Identity(x); output y");
  save_tensor("x.npy", "uint64[1]{18446744073709551615}");
  CHECK(succeeds({"run", "m.onnx", "x.npy"}) == "y: uint64[1]\n  18446744073709551615\n");
}

TEST_CASE_FIXTURE(Subtraction, "the last use of an option wins") {
  result({"big.npy", "small.npy", "-o", "first.npy", "--threads=1", "-o", "last.npy", "--threads", "2"});
  CHECK(files_in(".") == Words{"big.npy", "last.npy", "m.onnx", "small.npy"});
}

TEST_CASE_FIXTURE(Workspace, "--cache fills a folder, and one that cannot be written is only a warning") {
  save_model("m.onnx", "input x: float32[1,64]; const w: float32[64,64] = random; y = MatMul(x, w); output y");
  save_tensor("x.npy", "float32[1,64] random");
  const std::string expected = succeeds({"run", "m.onnx", "x.npy"});
  const std::vector<std::pair<std::string, std::string>> starts = {
      {"cache", "wrote"}, {"cache", "found all"}, {"x.npy", "warning"}};
  for (const auto& [folder, words] : starts) {
    const Outcome outcome = run_minirt({"run", "m.onnx", "x.npy", "--cache", folder, "-v"});
    CHECK(outcome.status == 0);
    CHECK(outcome.out == expected);
    check_holds(outcome.err, words);
  }
  check_fails({"run", "m.onnx", "--cache", ""}, 2, "--cache");
}

TEST_CASE_FIXTURE(Subtraction, "wrong usage gives status 2") {
  check_fails({}, 2, "Usage: minirt COMMAND");
  check_fails({"walk"}, 2, "there is no command 'walk'");
  check_fails({"run"}, 2, "MODEL is required");
  check_fails({"run", "m.onnx", "--fast"}, 2, "minirt run --help");
  check_fails({"run", "m.onnx", "--threads", "-1"}, 2, "--threads takes a whole number");
  check_fails({"run", "m.onnx", "--device", "cuda:x"}, 2, "--device takes");
  check_fails({"run", "m.onnx", "--memory-limit", "0"}, 2, "--memory-limit takes");
  check_fails({"run", "m.onnx", "--precision", "fp8"}, 2, "--precision takes");
  check_fails({"run", "m.onnx", "--shape", "a=1xx2"}, 2, "--shape takes");
  check_fails({"run", "m.onnx", "--format", "pb"}, 2, "needs -o with a folder");
  check_fails({"bench", "m.onnx", "--runs", "0"}, 2, "--runs takes");
}

TEST_CASE_FIXTURE(Workspace, "every command in the overview has help with an example") {
  const std::string overview = succeeds({"--help"});
  int commands = 0;
  for (std::size_t at = overview.find("Commands:\n") + 10; overview[at] == ' '; at = overview.find('\n', at) + 1) {
    const std::string name = overview.substr(at + 2, overview.find(' ', at + 2) - at - 2);
    check_holds(succeeds({name, "--help"}), ":\n  minirt " + name);
    ++commands;
  }
  CHECK(commands >= 6);
}

TEST_CASE_FIXTURE(Workspace, "the command, the library and the headers are of one release") {
  const std::string headers = std::to_string(MINIRT_VERSION_MAJOR) + "." + std::to_string(MINIRT_VERSION_MINOR) + "." +
                              std::to_string(MINIRT_VERSION_PATCH);
  CHECK(version() == headers);
  check_holds(succeeds({"--version"}), "minirt " + headers + " ");
}

}  // namespace
}  // namespace minirt::test
