// Files as exporters write them, and broken ones.
#include <doctest/doctest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "ir/failure.h"
#include "messages.h"
#include "onnx/tensor_file.h"
#include "support/graph_text.h"
#include "support/numbers.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

std::string weight_model(DType dtype, const Sizes& dims, const std::string& elements) {
  return model(initializer(tensor("w", dtype, dims, elements)) + output("w"));
}

ir::Tensor weight_of(const ir::Model& imported) { return *imported.graph->outputs().front()->initializer; }

void check_weight(DType dtype, const Sizes& dims, const std::string& elements, std::string_view expected) {
  INFO(std::string(expected));
  CHECK(weight_of(import(weight_model(dtype, dims, elements))) == parse_tensor(expected));
}

void check_refused(const std::string& bytes, std::string_view words) {
  check_fails([&] { import(bytes); }, words);
}

std::string nested_ifs(int depth) {
  std::string graph = output("x");
  for (int level = 0; level < depth; ++level)
    graph = node("If", {"x"}, {"y"}, subgraph("then_branch", graph)) + output("y");
  return model(input("x") + graph);
}

TEST_CASE("elements are read from every field that may hold them") {
  check_weight(DType::Float32, {2}, field(9, float_bytes({1, -2})), "float32[2]{1,-2}");
  check_weight(DType::Float32, {2}, field(4, float_bytes({1, -2})) + field(9, ""), "float32[2]{1,-2}");
  check_weight(DType::Int8, {2}, integers(5, {-128, 127}), "int8[2]{-128,127}");
  check_weight(DType::Float16, {}, integers(5, {0xbc00}), "float16[]{-1}");
  check_weight(DType::Bool, {2}, integers(5, {256, 0}), "bool[2]{1,0}");
  check_weight(DType::Bool, {2}, field(9, "\x02\xff"), "bool[2]{1,1}");
  check_weight(DType::UInt32, {1}, integers(11, {4'000'000'000}), "uint32[1]{4000000000}");
  check_weight(DType::Int64, {1}, integers(7, {INT64_MIN}), "int64[1]{-9223372036854775808}");
  check_weight(DType::Float32, {3, 0}, "", "float32[3,0]{}");
}

TEST_CASE("large weights are read straight from the file, within the memory limit") {
  const std::string bytes = float_bytes(Random(1).reals(5000));
  const ScratchFolder folder;
  for (const int number : {4, 9}) {
    const std::string path = folder.write("model.onnx", weight_model(DType::Float32, {5000}, field(number, bytes)));
    const ir::Tensor weight = weight_of(onnx::import_file(path));
    CHECK(std::string(reinterpret_cast<const char*>(weight.bytes()), weight.size_in_bytes()) == bytes);
    const auto budget = ir::make_memory_budget(nullptr, 19'999);
    const ir::MemoryScope scope(budget);
    check_fails([&] { onnx::import_file(path); }, "initializer 'w': out of memory");
  }
}

TEST_CASE("sparse tensors become dense") {
  const auto sparse = [](const Sizes& index_dims, const Sizes& indices) {
    return field(1, tensor("w", DType::Int32, {2}, integers(5, {7, 8}))) +
           field(2, tensor("", DType::Int64, index_dims, integers(7, indices))) + integers(3, {2, 2});
  };
  const ir::Tensor dense = parse_tensor("int32[2,2]{0,7,8,0}");
  CHECK(weight_of(import(model(field(15, sparse({2}, {1, 2})) + output("w")))) == dense);
  const std::string value = attribute("sparse_value", field(22, sparse({2, 2}, {0, 1, 1, 0})) + integer(20, 11));
  CHECK(import(model(node("Constant", {}, {"w"}, value))).graph->nodes().front().attributes.get_tensor("value") ==
        dense);
  check_refused(model(field(15, sparse({2}, {1, 4}))), "sparse index [4] is outside");
}

TEST_CASE("unsorted nodes, a dimension of -1, and missing types of outputs and attributes are ordinary") {
  const std::string concat = node("Concat", {"a", ""}, {"y"}, attribute("axis", integer(3, -1)) + field(7, "ai.onnx"));
  const ir::Model imported = import(model(concat + node("Relu", {"x"}, {"a", ""}) + input("x", {-1, 3}) + output("y")));
  CHECK(op_types(*imported.graph) == "Relu Concat");
  CHECK(ir::describe(imported.graph->inputs()[0]->type) == "float32[?,3]");
  CHECK_FALSE(imported.graph->outputs()[0]->declared.has_value());
  const ir::Node& last = imported.graph->nodes().back();
  CHECK((last.is("Concat") && last.opset == 17 && last.input(1) == nullptr));
  CHECK(last.attributes.get_int("axis") == -1);
}

TEST_CASE("a name in a subgraph shadows an outer one from its definition on") {
  const std::string branch = node("Add", {"x", "late"}, {"x"}) + node("Neg", {"x"}, {"y"}) + output("y");
  const ir::Model imported = import(model(input("x") + node("If", {"x"}, {"y"}, subgraph("then_branch", branch)) +
                                          node("Relu", {"x"}, {"late"}) + output("y")));
  CHECK(op_types(*imported.graph) == "Relu If");
  const ir::Graph& inner = *imported.graph->nodes().back().subgraph("then_branch");
  CHECK(inner.nodes().front().input(0) == imported.graph->inputs()[0]);
  CHECK(inner.nodes().back().input(0) == inner.nodes().front().output());
  CHECK(inner.outputs()[0] == inner.nodes().back().output());
}

TEST_CASE("an initializer listed as an input is a default, except in a subgraph of an old file") {
  const std::string listed =
      input("w", {1}) + initializer(tensor("w", DType::Float32, {1}, field(9, float_bytes({1}))));
  const ir::Model imported =
      import(model(listed + node("If", {"w"}, {"y"}, subgraph("b", listed + output("w"))), "", 3));
  CHECK(imported.graph->inputs()[0]->initializer.has_value());
  CHECK(imported.graph->inputs()[0]->constant() == nullptr);
  CHECK(imported.graph->nodes().front().subgraph("b")->outputs()[0]->constant() != nullptr);
}

TEST_CASE("files of other kinds are named") {
  check_refused("", "the file is empty");
  check_refused("<!DOCTYPE html>\n<html>", "holds text");
  check_refused("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull");
  check_refused("PK\x03\x04\x14\x01", "zip archive");
  check_refused("\xff\xd8\xff\xe0\x01", "not an ONNX model");
}

TEST_CASE("a file cut at any byte is truncated") {
  const std::string whole = model(input("x") + node("Relu", {"x"}, {"y"}) + output("y"));
  for (std::size_t size = 1; size < whole.size(); ++size) check_refused(whole.substr(0, size), "truncated");
}

TEST_CASE("a file damaged at any byte loads or is refused") {
  const std::string weight = initializer(tensor("w", DType::Float32, {2}, field(9, float_bytes({1, 2}))));
  const std::string whole = nested_ifs(2) + field(7, weight);
  for (std::size_t position = 0; position < whole.size(); ++position) {
    for (const int change : {1, 0x7f, 0x80}) {
      std::string damaged = whole;
      damaged[position] = static_cast<char>(damaged[position] ^ change);
      try {
        import(damaged);
      } catch (const ir::Failure& failure) {
        CHECK(failure.error().code != ErrorCode::Internal);
      }
    }
  }
}

TEST_CASE("broken graphs are refused by name") {
  check_refused(model(node("Neg", {"b"}, {"a"}) + node("Abs", {"a"}, {"b"})), "cycle");
  check_refused(model(node("If", {}, {"y"}, subgraph("b", output("y")))), "cycle");
  check_refused(
      model(input("x") + node("Neg", {"x"}, {"y"}, field(3, "one")) + node("Abs", {"x"}, {"y"}, field(3, "two"))),
      "tensor 'y' is defined twice, by node 'one' (Neg) and by node 'two' (Abs)");
  check_refused(model(input("x") + node("Neg", {"x"}, {"x"})), "by a graph input and by node");
  check_refused(model(node("Neg", {"ghost"}, {"y"})), "node 'y' (Neg): input 'ghost'");
  check_refused(model(node("Neg", {}, {"y"}, fields(5, Names(1001)))), "more than 1000 attributes");
  check_refused(model(output("ghost")), "output 'ghost'");
  check_refused(model(node("If", {}, {"y"}, subgraph("b", node("Constant", {}, {"inner"}))) + output("inner")),
                "output 'inner'");
}

TEST_CASE("broken tensors are refused before memory is taken for them") {
  check_refused(weight_model(DType::Float32, {-2, -3}, ""), "initializer 'w': shape [-2,-3] has a negative");
  check_refused(weight_model(DType::Float32, {2, 3}, field(9, "12345678")), "needs 24 bytes, but 8");
  check_refused(weight_model(DType::Int64, {1'000'000'000'000}, integers(7, {1})), "values, but 1");
  check_refused(weight_model(DType::Float32, {INT64_MAX, 0, 2}, ""), "overflows");
  check_refused(weight_model(DType::Undefined, {}, ""), "no element type");
}

TEST_CASE("subgraphs nest up to the limit") {
  CHECK(op_types(*import(nested_ifs(onnx::kMaxNesting)).graph) == "If");
  check_refused(nested_ifs(onnx::kMaxNesting + 1), "nest too deeply: the limit is 64");
}

TEST_CASE("external data comes only from the model's folder") {
  const ScratchFolder folder;
  REQUIRE(mkdir((folder / "model").c_str(), 0700) == 0);
  const std::string outside = folder.write("model.bin", float_bytes({1, 2, 3}));
  folder.write("model/w.bin", float_bytes({1, 2, 3}));
  REQUIRE(symlink("../model.bin", (folder / "model/escape").c_str()) == 0);
  REQUIRE(mkfifo((folder / "model/pipe").c_str(), 0600) == 0);
  const auto bytes = [](std::string_view location, std::string_view offset = "4") {
    return weight_model(DType::Float32, {2}, external(location, offset));
  };
  const auto load = [&](const std::string& file) { return onnx::import_file(folder.write("model/m.onnx", file)); };

  CHECK(weight_of(load(bytes("w.bin"))) == parse_tensor("float32[2]{2,3}"));
  for (const std::string& location : Names{"../model.bin", "../absent.bin", "escape", outside}) {
    check_fails([&] { load(bytes(location)); }, "outside the model's folder");
  }
  check_fails([&] { load(bytes("absent.bin")); }, "initializer 'w': external data file 'absent.bin' is missing");
  check_fails([&] { load(bytes("pipe")); }, "not a regular file");
  check_fails([&] { load(bytes("w.bin", "8")); }, "'w.bin' is truncated");
  check_fails([&] { load(bytes("w.bin", "-1")); }, "invalid offset");
  check_refused(bytes("w.bin"), "unless its folder is given");
  CHECK(import(bytes("w.bin"), {folder / "model"}).has_external_data);
}

TEST_CASE("a model and its data may both be links into one store") {
  const ScratchFolder store;
  const ScratchFolder links;
  const std::string file = store.write("1", weight_model(DType::Float32, {1}, external("w.bin")));
  REQUIRE(symlink(file.c_str(), (links / "m.onnx").c_str()) == 0);
  REQUIRE(symlink(store.write("2", float_bytes({5})).c_str(), (links / "w.bin").c_str()) == 0);
  CHECK(weight_of(onnx::import_file(links / "m.onnx")).to_double() == 5);
}

TEST_CASE("a model in Hugging Face's cache reads the blobs that its folder links to, and no others") {
  const ScratchFolder root;
  const auto made = [&](const std::string& path) {
    std::filesystem::create_directories(std::filesystem::path(root / path).parent_path());
    return path;
  };
  const auto link = [&](const std::string& path, const std::string& target) {
    std::filesystem::remove(root / made(path));
    std::filesystem::create_symlink(root / target, root / path);
  };
  const auto load = [&](const std::string& model, const std::string& data, std::string_view location = "w.bin") {
    root.write(made(model), weight_model(DType::Float32, {1}, external(location)));
    root.write(made(data), float_bytes({5}));
    link("hub/repository/blobs/etag", data);
    link("hub/repository/snapshots/1/w.bin", "hub/repository/blobs/etag");
    link("hub/repository/snapshots/1/m.onnx", model);
    return weight_of(onnx::import_file(root / "hub/repository/snapshots/1/m.onnx")).to_double();
  };
  const auto check_outside = [&](const auto&... arguments) {
    check_fails([&] { load(arguments...); }, "outside the model's folder");
  };

  const Names stores{"hub/repository/blobs/", "hub/repository/blobs/cc/", "hub/blobs/aa/", "hub/blobs/bb/"};
  for (const std::string& store : stores) {
    const std::string model = store + "model";
    for (const std::string& other : stores) {
      CHECK(load(model, other + "data") == 5);
      check_outside(model, other + "data", "../../../../" + other + "data");
    }
    for (const char* data : {"secret", "hub/token", "elsewhere/cache/blobs/aa/data"}) check_outside(model, data);
  }
  check_outside("hub/repository/blobs/model", "hub/other_repository/blobs/data");
  check_outside("hub/repository/files/aa/model", "hub/repository/files/bb/data");
}

TEST_CASE("a tensor file keeps its name and elements") {
  const auto parse = [](std::string_view bytes) { return onnx::parse_tensor_proto(std::as_bytes(std::span(bytes))); };
  const ir::Tensor values = parse_tensor("int16[2,1]{-5,6}");
  const onnx::NamedTensor parsed = parse(onnx::serialize_tensor_proto("x", values));
  CHECK(parsed.name == "x");
  CHECK(parsed.tensor == values);
  check_fails([&] { parse(tensor("s", DType{8}, {1}, field(6, "a"))); }, "type string");
}

}  // namespace
}  // namespace minirt::test
