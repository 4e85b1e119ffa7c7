// PNG and JPEG inputs, and -o x.png. pictures/make.py says what the files hold.
#include <doctest/doctest.h>

#include <array>

#include "workspace.h"

namespace minirt::test {
namespace {

std::string picture(const std::string& name) { return source_path("tests/cli/pictures/" + name); }

/// colours.png, as bytes with the channels first.
constexpr const char* kColours = "{0,10,20,30,40,50, 100,101,102,103,104,105, 255,205,155,105,55,5}";

void save_identity(const std::string& type) {
  save_model("m.onnx", "input x: " + type + "; y = Identity(x); output y");
}

/// Checks what an input of that type is fed.
void check_fed(const std::string& type, const Words& arguments, const std::string& expected, double tolerance = 1e-5) {
  CAPTURE(type);
  save_identity(type);
  succeeds(joined({"run", "m.onnx", "-o", "y.npy"}, arguments));
  CHECK(file_difference("y.npy", expected, tolerance) == "");
}

/// Checks the bytes of the PNG file that `literal` is saved as, and returns the notes.
std::string check_saved(const std::string& literal, const Words& flags, const std::string& shape,
                        const std::string& expected) {
  CAPTURE(literal);
  save_identity(literal.substr(0, literal.find('[')));
  save_tensor("x.npy", literal);
  const Outcome outcome = run_minirt(joined({"run", "m.onnx", "x.npy", "-o", "out.PNG"}, flags));
  CHECK(read_text("out.PNG").starts_with("\x89PNG"));
  check_fed("uint8" + shape, {"out.PNG"}, "uint8" + shape + expected);
  return outcome.err;
}

TEST_CASE_FIXTURE(Workspace, "a picture takes the input's layout and type") {
  const std::string colours = picture("colours.png");
  for (const char* type : {"uint8[1,3,2,3]", "uint8[?,3,?,?]", "uint8[?,?,?,?]", "uint8"}) {
    check_fed(type, {colours}, std::string("uint8[1,3,2,3]") + kColours);
  }
  check_fed("int32[?,2,3,3]", {"x=" + colours},
            "int32[1,2,3,3]{0,100,255, 10,101,205, 20,102,155, 30,103,105, 40,104,55, 50,105,5}");
  check_fed("uint8[4,?,?]", {colours, "--bgr"},
            "uint8[4,2,3]{255,205,155,105,55,5, 100,101,102,103,104,105, 0,10,20,30,40,50, 255,255,255,255,255,255}");
  check_fed("uint16[2,2]", {picture("deep.png"), "--pixel-max", "65535"}, "uint16[2,2]{0,1,40000,65535}");
  check_fed("float32[?,2,2]", {picture("deep.png")}, "float32[1,2,2]{0,1.5259e-5,0.610361,1}");

  save_text("no extension", read_text(colours));
  check_fed("uint8[1,3,2,3]", {"no extension"}, std::string("uint8[1,3,2,3]") + kColours);
}

TEST_CASE_FIXTURE(Workspace, "a pixel becomes (pixel - mean) / std, on the scale that the numbers are on") {
  // The picture's average is 25, 102.5, 130. Bilinear weights give its middle column a little more, to no effect.
  const auto check_average = [](const Words& flags, const std::string& expected) {
    check_fed("float32[1,3,1,1]", joined({picture("colours.png")}, flags), "float32[1,3,1,1]" + expected, 1e-3);
  };
  check_average({}, "{0.098039,0.401961,0.509804}");
  check_average({"--mean", "0.5", "--std", "0.25"}, "{-1.607843,-0.392157,0.039216}");
  check_average({"--mean", "0.1,0.2,0.3", "--std", "1,0.5,0.1", "--bgr"}, "{0.409804,0.403922,-2.019608}");
  check_average({"--mean", "5,100,140"}, "{20,2.5,-10}");
  check_average({"--pixel-max", "255"}, "{25,102.5,130}");
}

TEST_CASE_FIXTURE(Workspace, "a picture is resized as Pillow does it, or cropped") {
  const auto check_red = [](const std::string& shape, const Words& flags, const std::string& expected) {
    save_model("m.onnx", "input x: float32" + shape + "; y = Gather(x, int64[]{0}); output y");
    succeeds(joined({"run", "m.onnx", picture("colours.png"), "--pixel-max", "255", "-o", "y.npy"}, flags));
    CHECK(file_difference("y.npy", expected, 1e-3) == "");
  };
  check_red("[3,1,2]", {}, "float32[1,2]{18.75,31.25}");
  check_red("[3,2,5]", {}, "float32[2,5]{0,4,10,16,20, 30,34,40,46,50}");
  check_red("[3,?,2]", {}, "float32[1,2]{18.75,31.25}");
  check_red("[3,2,1]", {"--crop"}, "float32[2,1]{10,40}");
  check_holds(run_minirt({"run", "m.onnx", picture("colours.png")}).err, "is 3x2, and is resized to 1x2");
}

TEST_CASE_FIXTURE(Workspace, "--letterbox keeps the proportions, pads with grey, and says where the picture lies") {
  const std::string colours = picture("colours.png");
  check_fed("uint8[1,3,4,3]", {colours, "--letterbox"},
            "uint8[1,3,4,3]{114,114,114, 0,10,20, 30,40,50, 114,114,114,"
            "114,114,114, 100,101,102, 103,104,105, 114,114,114, 114,114,114, 255,205,155, 105,55,5, 114,114,114}");
  check_holds(run_minirt({"run", "m.onnx", colours, "--letterbox"}).err, "resized to 3x2, at (0, 1) in the letterbox");
  check_fails({"run", "m.onnx", colours, "--letterbox", "--crop"}, 2, "exclude each other");
  check_fed("float64[1,1,1,1,5]", {picture("deep.png"), "--letterbox", "--mean", "14"},
            "float64[1,1,1,1,5]{100,100,88.6615,100,100}", 1e-4);
}

TEST_CASE_FIXTURE(Workspace, "a JPEG file is turned upright") {
  constexpr std::size_t kOrientationByte = 0x31;
  constexpr std::array kBlocks{
      "[2,3]{0,40,80,120,160,200}", "[2,3]{80,40,0,200,160,120}", "[2,3]{200,160,120,80,40,0}",
      "[2,3]{120,160,200,0,40,80}", "[3,2]{0,120,40,160,80,200}", "[3,2]{120,0,160,40,200,80}",
      "[3,2]{200,80,160,40,120,0}", "[3,2]{80,200,40,160,0,120}", "[2,3]{0,40,80,120,160,200}"};
  save_model("m.onnx", "input x: uint8[?,?]; y = Slice(x, int64[2]{4}, int64[2]{99}, _, int64[2]{8}); output y");
  std::string file = read_text(picture("blocks.jpg"));
  for (std::size_t i = 0; i < kBlocks.size(); ++i) {
    CAPTURE(i);
    file[kOrientationByte] = static_cast<char>(i + 1);
    save_text("photo.JPG", file);
    succeeds({"run", "m.onnx", "photo.JPG", "-o", "y.npy"});
    CHECK(file_difference("y.npy", std::string("uint8") + kBlocks[i]) == "");
  }
}

TEST_CASE_FIXTURE(Workspace, "the orientation is found after padding, as a number of 32 bits, and in a PNG file") {
  using namespace std::string_literals;
  constexpr std::size_t kExifSegment = 0x14;
  constexpr std::size_t kOrientationType = 0x2a;
  constexpr std::size_t kSecondChunk = 0x21;
  std::string photo = read_text(picture("blocks.jpg"));
  photo.replace(kOrientationType, 10, "\0\x04\0\0\0\x01\0\0\0\x06"s).insert(kExifSegment, "\0\0\xff\xff"s);
  save_text("photo.jpg", photo);
  save_identity("uint8[?,?]");
  check_holds(succeeds({"run", "m.onnx", "photo.jpg"}), "uint8[24,16]\n  120, ");

  // The decoder does not look at a chunk's checksum.
  const std::string chunk = "\0\0\0\x16"s + "eXIfII*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x08\0\0\0\0\0\0\0"s;
  save_text("turned.png", read_text(picture("deep.png")).insert(kSecondChunk, chunk));
  check_fed("uint16[2,2]", {"turned.png", "--pixel-max", "65535"}, "uint16[2,2]{1,65535,0,40000}");
}

TEST_CASE_FIXTURE(Workspace, "a picture that does not suit is refused, with the file and the reason") {
  const std::string colours = read_text(picture("colours.png"));
  save_text("p.png", colours);
  save_text("cut.png", colours.substr(0, 45));
  save_text("huge.png", std::string(colours).replace(16, 8, std::string("\0\0\x40\0\0\0\x40\0", 8)));
  save_text("other.webp", "RIFF");
  save_identity("int8[1,1,?,?]");
  check_fails({"run", "m.onnx", "cut.png"}, 1, "cut.png: the picture is damaged");
  check_fails({"run", "m.onnx", "huge.png"}, 1, "huge.png: a picture of 16384x16384 is beyond the limits");
  check_fails({"run", "m.onnx", "other.webp"}, 1, "other.webp: this is neither a PNG nor a JPEG file");
  check_fails({"run", "m.onnx", "p.png", "--mean", "1,2,3"}, 1, "has 1 channel");
  check_fails({"run", "m.onnx", "p.png", "--std", "0.5"}, 1, "cannot hold the value");
  check_fails({"run", "m.onnx", "p.png", "--std", "0"}, 2, "--std takes");
  check_fails({"run", "m.onnx", "p.png", "--mean", "red"}, 2, "--mean takes");
  for (const char* type : {"float32[1,784]", "float32[2,3,8,8]", "float32[1,5,8,8]"}) {
    save_identity(type);
    check_fails({"run", "m.onnx", "p.png"}, 1, "is not shaped like a picture");
  }
  check_holds(run_minirt({"bench", "m.onnx", "--runs", "1", "--bgr"}).err, "apply only to pictures");
}

TEST_CASE_FIXTURE(Workspace, "-o x.png undoes what reading a picture does") {
  for (const Words& flags :
       std::vector<Words>{{}, {"--mean", "0.5,0.4,0.3", "--std", "0.2", "--bgr"}, {"--mean", "99"}}) {
    save_identity("float32[1,3,?,?]");
    CHECK(run_minirt(joined({"run", "m.onnx", picture("colours.png"), "-o", "out.png"}, flags)).err == "");
    check_fed("uint8[1,3,2,3]", {"out.png"}, std::string("uint8[1,3,2,3]") + kColours);
  }
}

TEST_CASE_FIXTURE(Workspace, "-o x.png scales by the type and the values, and says when it clips") {
  CHECK(check_saved("float32[1,1,2,2]{0,0.2,0.6,1}", {"--mean", "9,9,9"}, "[2,2]", "{0,51,153,255}") == "");
  CHECK(check_saved("bool[2,2]{0,1,1,0}", {}, "[2,2]", "{0,255,255,0}") == "");
  CHECK(check_saved("uint8[1,2,2,3]{7}", {}, "[3,2,2]", "{7}") == "");
  CHECK(check_saved("int64[1,2,2]{0,1,2,5}", {"--pixel-max", "5"}, "[2,2]", "{0,51,102,255}") == "");
  check_holds(check_saved("float32[2,2]{0,3,100,255}", {}, "[2,2]", "{0,3,100,255}"), "white is taken as 255");
  check_holds(check_saved("float32[2,2]{-1,nan,1,1.5}", {}, "[2,2]", "{0,0,255,255}"), "3 values outside");

  const std::string before = read_text("out.PNG");
  save_identity("float32");
  save_tensor("x.npy", "float32[1,10]{0}");
  check_fails({"run", "m.onnx", "x.npy", "-o", "out.PNG"}, 1, "'y' float32[1,10] is not shaped like a picture");
  CHECK(read_text("out.PNG") == before);
  save_tensor("x.npy", "float32[2,2]{0}");
  check_fails({"run", "m.onnx", "x.npy", "-o", "absent/out.png"}, 1, "absent/out.png: cannot write the file");
}

}  // namespace
}  // namespace minirt::test
