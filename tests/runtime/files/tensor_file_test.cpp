// Tensor files as NumPy writes them, as minirt writes them, and damaged.
#include "minirt/tensor_file.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "api/internals.h"
#include "platform/files.h"
#include "support/run.h"

namespace minirt::test {
namespace {

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes.push_back(static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16)));
  }
  return bytes;
}

std::string npy_with_header(const std::string& header, std::string_view hex, int version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return std::string("\x93NUMPY") + static_cast<char>(version) + '\0' + length + header + from_hex(hex);
}

std::string npy(const std::string& type, const std::string& shape, std::string_view hex, bool fortran = false) {
  const char* order = fortran ? "True" : "False";
  return npy_with_header(ir::text("{'descr': ", type, ", 'fortran_order': ", order, ", 'shape': ", shape, ", }\n"),
                         hex);
}

/// numpy.savez_compressed(file, numpy.full(100, 3, "i1"), w=numpy.array([1.5, -2], "f4"))
std::string deflated_npz() {
  return from_hex(
      "504b03042d000000080000002100d6434b05ffffffffffffffff05001400772e6e70790100100088000000000000004b00000000000000"
      "9bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9366a2aea3a09e965f54529498179f5f94920a12774bcc294e058a17672416a402"
      "f91a463a9a3a0ab50a14002e068603f60c400200504b03042d000000080000002100582392aaffffffffffffffff090014006172725f30"
      "2e6e707901001000e40000000000000049000000000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a05e9369a8aea3a09e965f"
      "54529498179f5f94920a12774bcc294e058a17672416a402f91a8606063a9a3a0ab50a64032e663a0000504b01022d032d000000080000"
      "002100d6434b054b00000088000000050000000000000000000000800100000000772e6e7079504b01022d032d00000008000000210058"
      "2392aa49000000e40000000900000000000000000000008001820000006172725f302e6e7079504b050600000000020002006a00000006"
      "0100000000");
}

Result<std::vector<NamedTensor>> parse(const std::string& bytes) {
  return read_tensors_from_memory(bytes.data(), bytes.size());
}

std::string mismatch(const Tensor& tensor, std::string_view literal) {
  return difference(Internals::to_ir(tensor), parse_tensor(literal), 0);
}

void check_reads(const std::string& bytes, std::string_view literal) {
  const auto tensors = parse(bytes);
  REQUIRE_MESSAGE(tensors.ok(), tensors.error().message);
  CHECK(mismatch(tensors->at(0).tensor, literal) == "");
}

void check_error(const Status& status, std::string_view words) {
  REQUIRE_MESSAGE(!status.ok(), "no error with ", std::string(words));
  CHECK_MESSAGE(status.error().message.find(words) != std::string::npos, status.error().message);
}

Tensor literal(std::string_view text) { return Internals::to_public(parse_tensor(text)); }

struct TemporaryFile {
  explicit TemporaryFile(const char* extension) : path(ir::text("tensor_file_test_", getpid(), extension)) {}
  ~TemporaryFile() { std::remove(path.c_str()); }

  std::string path;
};

TEST_CASE(".npy in every version, byte order and axis order") {
  for (const int version : {1, 2, 3}) {
    check_reads(npy_with_header(R"({"shape":(2L,),"descr":"<i2","fortran_order":False})", "0100feff", version),
                "int16[2]{1,-2}");
  }
  check_reads(npy("'>f4'", "(2,)", "3fc00000c0000000"), "float32[2]{1.5,-2}");
  check_reads(npy("'>i8'", "()", "0000000000000102"), "int64[]{258}");
  check_reads(npy("'|u1'", "(2, 3, 2)", "000102030405060708090a0b", true), "uint8[2,3,2]{0,6,2,8,4,10,1,7,3,9,5,11}");
  check_reads(npy("'>u2'", "(2, 2)", "0001000200030004", true), "uint16[2,2]{1,3,2,4}");
  check_reads(npy("'<f8'", "(0, 3)", "", true), "float64[0,3]{}");
  check_reads(npy("'|b1'", "(3,)", "0001ff"), "bool[3]{0,1,1}");
}

TEST_CASE("a deflated .npz keeps its names and its order") {
  const auto tensors = parse(deflated_npz());
  REQUIRE(tensors.ok());
  REQUIRE(tensors->size() == 2);
  CHECK(tensors->at(0).name + " " + tensors->at(1).name == "w arr_0");
  CHECK(mismatch(tensors->at(0).tensor, "float32[2]{1.5,-2}") == "");
  CHECK(mismatch(tensors->at(1).tensor, "int8[100]{3}") == "");
}

TEST_CASE("an archive that would unpack to too much is refused before any of it is unpacked") {
  std::string archive = deflated_npz();
  constexpr std::size_t kSizeField = 24;
  archive.replace(archive.rfind("PK\1\2") + kSizeField, 4, from_hex("00000041"));
  check_error(parse(archive),
              "with member 'arr_0.npy' the archive unpacks to more than the limit for its size, 1.1 GB");
}

TEST_CASE("what is not a numeric array is refused, with the reason") {
  check_error(parse(""), "empty");
  check_error(parse("hello, world"), "not a tensor file");
  check_error(parse("\x80\x04pickled"), "pickle");
  check_error(parse(npy("'|O'", "(1,)", "80")), "pickled Python objects");
  check_error(parse(npy("'<U3'", "(1,)", "")), "string type");
  check_error(parse(npy("'<c8'", "(1,)", "")), "complex type");
  check_error(parse(npy("[('a', '<f4')]", "(1,)", "")), "structured");
  check_error(parse(npy("'<f4'", "(2,)", "0000")), "needs 8 bytes, but 2 are present");
  check_error(parse(npy("'<f4'", "(-1,)", "")), "impossible shape");
  check_error(parse(npy("'<f4'", "(1000000000000,)", "")), "truncated");
  CHECK_FALSE(parse(npy("'<f4'", "(4611686018427387904, 4)", "")).ok());
  check_error(parse(npy_with_header("{'descr': '<f4'}", "")), "lacks");
  check_error(parse(npy_with_header("{}", "", 4)), "version 4");
  check_error(read_tensor("absent.npy"), "absent.npy: ");
}

TEST_CASE("a truncated file is an error, and a changed archive is an error or gives the same elements") {
  for (const std::string& whole : {npy("'<i2'", "(2,)", "01000200"), deflated_npz()}) {
    for (std::size_t size = 0; size + 12 < whole.size(); ++size) CHECK_FALSE(parse(whole.substr(0, size)).ok());
  }
  const std::string archive = deflated_npz();
  for (std::size_t at = 0; at < archive.size(); ++at) {
    std::string changed = archive;
    changed[at] = static_cast<char>(~changed[at]);
    const auto tensors = parse(changed);
    if (tensors) CHECK(mismatch(tensors->at(0).tensor, "float32[2]{1.5,-2}") == "");
  }
}

TEST_CASE("every type and shape comes back from every format") {
  for (const char* extension : {".npy", ".NPZ", ".pb"}) {
    const TemporaryFile file(extension);
    for (const char* text : {"float16[2]{1.5,-2}", "float32[]{7}", "float64[2,0]{}", "int8[3] random(-9, 9)",
                             "int16[1]{-300}", "int32[2,1,2]{1,2,3,-4}", "int64[1]{-9007199254740993}", "uint8[1]{255}",
                             "uint16[1]{65535}", "uint32[1]{4294967295}", "uint64[1]{1}", "bool[2]{1,0}"}) {
      INFO(file.path, " ", std::string(text));
      REQUIRE(write_tensor(file.path, literal(text)).ok());
      check_reads(platform::read_file(file.path), text);
    }
  }
}

TEST_CASE(".npy is written as NumPy writes it, with bfloat16 as float32") {
  const TemporaryFile file(".npy");
  REQUIRE(write_tensor(file.path, literal("bfloat16[1]{1.5}")).ok());
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }";
  CHECK(platform::read_file(file.path) ==
        npy_with_header(header + std::string(117 - header.size(), ' ') + "\n", "0000c03f"));
}

TEST_CASE("a write that fails leaves the old file") {
  const TemporaryFile file(".npz");
  const Tensor one = literal("float32[]{1}");
  REQUIRE(write_tensors(file.path, {{"a/b", one}, {"", one}}).ok());
  check_error(write_tensors(file.path, {{"x", one}, {"x", one}}), "two tensors are named 'x'");
  check_error(write_tensor(file.path, Tensor()), "host memory");
  CHECK(read_tensors(file.path)->at(0).name == "a/b");
  CHECK(read_tensors(file.path)->at(1).name == "arr_1");
  check_error(read_tensor(file.path), "holds 2 tensors");
  check_error(write_tensors("two.npy", {{"x", one}, {"y", one}}), "use .npz");
  check_error(write_tensor("x.txt", one), "must end in");
}

}  // namespace
}  // namespace minirt::test
