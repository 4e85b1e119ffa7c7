#include "onnx/other_formats.h"

#include <algorithm>
#include <array>

#include "ir/failure.h"

namespace minirt::onnx {
namespace {

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  const char* description;
};

constexpr std::array<Signature, 10> kSignatures{{
    {0, "version https://git-lfs", "a Git LFS pointer, not the model itself; `git lfs pull` fetches the model"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint, not an ONNX model"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "\x93NUMPY", "a NumPy array, not an ONNX model"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX first"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint; export it to ONNX first"},
    {0, "GGUF", "a GGUF model, not an ONNX model"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX first"},
    {4, "ORTM", "in ONNX Runtime's own format; use the .onnx file that it was made from"},
    {8, "{\"", "a safetensors file, which holds weights but no graph; export the model to ONNX first"},
}};

bool is_text_character(char c) { return static_cast<unsigned char>(c) >= ' ' || c == '\n' || c == '\r' || c == '\t'; }

/// The tag of ModelProto.ir_version, which every exporter writes first.
constexpr char kFirstByteOfModel = 0x08;

}  // namespace

void refuse_other_formats(const ByteSource& source) {
  std::string head;
  source.append_to(head, {0, std::min<std::uint64_t>(source.all().end, 256)});
  ir::require(!head.empty(), "the file is empty");
  if (head.front() == kFirstByteOfModel) return;
  const bool is_text = std::all_of(head.begin(), head.end(), is_text_character);
  for (const auto& [offset, bytes, description] : kSignatures) {
    const bool applies = offset == 0 || (!is_text && offset < head.size());
    ir::require(!applies || head.compare(offset, bytes.size(), bytes) != 0, "the file is ", description);
  }
  ir::fail(ErrorCode::InvalidModel, is_text ? "the file holds text, not" : "the file is not", " an ONNX model");
}

}  // namespace minirt::onnx
