// The example detect, with a model that finds the box around all that is red.
#include <doctest/doctest.h>

#include "workspace.h"

namespace minirt::test {
namespace {

constexpr const char* kRedFinder = R"(
  input image: float32[?,3,16,16]
  red = Gather(image, int64[]{0}, axis=1); is_red = Greater(red, float32[]{0.7}); places = NonZero(is_red)
  swapped = Gather(places, int64[2]{2,1}); xy = Cast(swapped, to=1)
  low = ReduceMin(xy, int64[1]{1}); last = ReduceMax(xy, int64[1]{1}); high = Add(last, float32[]{1})
  corners = Concat(low, high, axis=0); boxes = Reshape(corners, int64[2]{1,4})
)";
constexpr const char* kThreeOutputs = R"(
  scores = Identity(float32[1]{0.5}); classes = Identity(int64[1]{6})
  output boxes, scores, classes)";
/// As EfficientNMS_TRT gives them, with an unused row.
constexpr const char* kFourOutputs = R"(
  rows = Concat(boxes, float32[1,4]{0}, axis=0); batch = Unsqueeze(rows, int64[1]{0}); halves = Cast(batch, to=10)
  count = Identity(int32[1,1]{1}); scores = Identity(float16[1,2]{0.5,0}); classes = Identity(int32[1,2]{6,0})
  output count, halves, scores, classes)";

/// A black NV12 frame of 32x16, with a red square of 8x8 whose top is row 4.
std::string frame_with_square(int left) {
  std::string frame = std::string(std::size_t{32} * 16, 16) + std::string(std::size_t{32} * 8, '\x80');
  for (int y = 4; y < 12; ++y) {
    for (int x = left; x < left + 8; ++x) {
      frame[(y * 32) + x] = 81;
      frame[((16 + (y / 2)) * 32) + x] = x % 2 == 0 ? '\x5a' : '\xf0';
    }
  }
  return frame;
}

void check_detection(const Words& program, const Words& flags) {
  const auto detect = [&](const Words& arguments) { return run_program(joined(joined(program, arguments), flags)); };
  save_text("video.nv12", frame_with_square(2) + frame_with_square(20));
  for (const char* outputs : {kThreeOutputs, kFourOutputs}) {
    save_model("m.onnx", std::string(kRedFinder) + outputs);
    const Outcome video = detect({"m.onnx", "video.nv12", "out.png", "--nv12", "32x16"});
    CHECK(video.err == "");
    CHECK(video.out ==
          "out-0.png: class 6, score 0.50, from (2, 4) to (10, 12)\n"
          "out-1.png: class 6, score 0.50, from (20, 4) to (28, 12)\n");
  }

  // Row 8, from the left of the square to its inside: black, the green outline, red.
  save_model("row.onnx", R"(
    input x: uint8[16,32,3]; y = Slice(x, int64[2]{8,19}, int64[2]{9,22}); output y)");
  succeeds({"run", "row.onnx", "out-1.png", "-o", "y.npy"});
  CHECK(file_difference("y.npy", "uint8[1,3,3]{0,0,0, 0,255,0, 254,0,0}") == "");

  // The outline has taken the square's outermost pixels.
  CHECK(detect({"m.onnx", "out-1.png", "again.png"}).out ==
        "again.png: class 6, score 0.50, from (22, 6) to (26, 10)\n");
  CHECK(read_text("again.png").starts_with("\x89PNG"));
}

TEST_CASE_FIXTURE(Workspace, "detect draws the boxes of frames and of a picture, where they lie in those") {
  check_detection({build_path("examples/detect")}, {});
#ifdef MINIRT_HAS_EMULATOR
  check_detection({build_path("tests/detect_emulated")}, {"--cuda"});
#endif
}

TEST_CASE_FIXTURE(Workspace, "detect turns a photo upright") {
  constexpr std::size_t kOrientationByte = 0x31;
  std::string photo = read_text(source_path("tests/cli/pictures/blocks.jpg"));
  photo[kOrientationByte] = 6;
  save_text("photo.jpg", photo);
  save_model("m.onnx", std::string(kRedFinder) + kThreeOutputs);
  CHECK(run_program({build_path("examples/detect"), "m.onnx", "photo.jpg", "out.png"}).status == 0);

  save_model("centres.onnx", "input x: uint8[?,?]; y = Slice(x, int64[2]{4}, int64[2]{99}, _, int64[2]{8}); output y");
  succeeds({"run", "centres.onnx", "out.png", "-o", "y.npy"});
  CHECK(file_difference("y.npy", "uint8[3,2]{120,0,160,40,200,80}") == "");
}

TEST_CASE_FIXTURE(Workspace, "detect says what it cannot use") {
  const auto check_refusal = [](const Words& arguments, std::string_view words) {
    const Outcome outcome = run_program(joined({build_path("examples/detect")}, arguments));
    CHECK(outcome.status == 1);
    check_holds(outcome.err, words);
  };
  save_model("m.onnx", std::string(kRedFinder) + kThreeOutputs);
  save_model("raw.onnx", std::string(kRedFinder) + "output boxes");
  save_text("frame.nv12", frame_with_square(2));
  check_refusal({"m.onnx", "frame.nv12", "out.png", "--nv12"}, "usage:");
  check_refusal({"m.onnx", "frame.nv12", "out.png"}, "frame.nv12: cannot read it as a PNG");
  check_refusal({"m.onnx", "frame.nv12", "out.png", "--nv12", "32x32"}, "whole NV12 frames");
  check_refusal({"m.onnx", "frame.nv12", "absent/out.png", "--nv12", "32x16"}, "cannot write");
  check_refusal({"raw.onnx", "frame.nv12", "out.png", "--nv12", "32x16"}, "must end in an NMS");
}

}  // namespace
}  // namespace minirt::test
