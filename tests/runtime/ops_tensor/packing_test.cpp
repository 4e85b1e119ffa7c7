// Pack, Unpack and DequantizePacked.
#include <doctest/doctest.h>

#include <cmath>

#include "support/node.h"

namespace minirt::test {
namespace {

TEST_CASE("codes are packed from the lowest bit on, and each line starts a word") {
  const auto check = [](const char* attributes, const char* codes, const char* count, const char* words,
                        const char* type = "") {
    check_node(ir::text("Pack(a, ", attributes, type, ")"), {codes}, {words});
    check_node(ir::text("Unpack(a, b, ", attributes, ")"), {words, count}, {codes});
  };
  check("bits=3", "uint8[2,3]{1,0,7,2,2,2}", "int64[]{3}", "uint8[2,2]{193,1,146,0}");
  check("bits=4, axis=0", "uint8[3,2]{1,2,3,4,5,6}", "int64[]{3}", "uint32[1,2]{1329,1602}", ", output_type=12");
  check("radix=10, group_size=3", "uint8[4]{9,9,9,5}", "int64[]{4}", "uint8[3]{231,23,0}");
}

TEST_CASE("codes that cannot be packed or unpacked are refused") {
  check_node_refused("Pack(a, bits=2)", {"uint8[1]{4}"}, "below 4");
  check_node_refused("Pack(a, bits=2, radix=4)", {"uint8[1]{0}"}, "bits excludes");
  check_node_refused("Pack(a, radix=2, group_size=63)", {"uint8[1]{0}"}, "more than 63 bits");
  check_node_refused("Unpack(a, b, bits=3)", {"uint8[1]{0}", "int64[]{3}"}, "3 codes take 2 words");
  check_node_refused("Unpack(a, b, radix=3, group_size=5)", {"uint8[1]{243}", "int64[]{5}"}, "more than 5 digits");
  check_node_refused(R"(DequantizePacked(a, format="gguf:q4_0", shape=[64]))", {"uint8[18]{0}"}, "must be [36]");
  check_node_refused(R"(DequantizePacked(a, format="gguf:iq2_xs", shape=[256]))", {"uint8[74]{0}"},
                     "'gguf:iq2_xs' is not supported");
}

TEST_CASE("every GGUF format decodes as in ONNX's reference implementation") {
  struct Sample {
    const char* format;
    int elements;
    int bytes;
    /// The sum of each element of one block times its position, counted from 1.
    double checksum;
  };
  const Sample samples[] = {
      {"q4_0", 32, 18, -43.607177734375},
      {"q4_1", 32, 20, 108.53335571289062},
      {"q5_0", 32, 22, -41.5679931640625},
      {"q5_1", 32, 24, 265.3152770996094},
      {"q8_0", 32, 34, 528.8938903808594},
      {"q8_1", 32, 36, 611.7945861816406},
      {"q2_k", 256, 84, 65919627.296875},
      {"q3_k", 256, 110, 1410471504.0},
      {"q4_k", 256, 144, 344661.11474609375},
      {"q5_k", 256, 176, 657842.414276123},
      {"q6_k", 256, 210, -384950618.25},
      {"q8_k", 256, 292, -5.211039919645593e-18},
      {"iq4_nl", 32, 18, -638.5784912109375},
      {"iq4_xs", 256, 136, -145299.74365234375},
      {"tq1_0", 256, 54, -44480.0},
      {"tq2_0", 256, 66, 3319377.75},
      {"mxfp4", 32, 17, 4.448070623511536e-35},
      {"nvfp4", 64, 36, 12481.0869140625},
      {"q1_0", 128, 18, -40.469970703125},
      {"q2_0", 64, 18, 30.5877685546875},
  };
  for (const auto& [format, elements, bytes, checksum] : samples) {
    INFO(std::string(format));
    ir::Tensor x(DType::UInt8, {2 * bytes});
    for (int i = 0; i < 2 * bytes; ++i)
      x.values<std::uint8_t>()[i] = i < bytes ? 0 : ((7 * (i - bytes) + 29) * (i - bytes) + 5) % 251;
    const Model model = load(ir::text("input x: uint8[?]; y = DequantizePacked(x, format=\"gguf:", format,
                                      "\", shape=[2,", elements, "]); output y"));
    const std::vector<double> y = run(model, {x}).front().to_doubles();
    double sum = 0;
    for (int i = 0; i < elements; ++i) sum += (i + 1) * y[elements + i];
    CHECK(std::abs((sum / checksum) - 1) < 1e-9);
  }
}

}  // namespace
}  // namespace minirt::test
