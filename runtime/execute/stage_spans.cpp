// Finds the stretches of a stage that only launch device work, and says when one launches the same as before.
#include <algorithm>
#include <cstring>
#include <functional>

#include "execute/stage.h"

namespace minirt::runtime {
namespace {

void append_words(std::span<const int64_t> words, std::vector<int64_t>& key) {
  key.insert(key.end(), words.begin(), words.end());
}

/// Known contents go by their bytes where they are few, since an earlier value that comes back has a new version.
void append_contents(Dataflow& flow, const View& view, std::vector<int64_t>& key) {
  constexpr std::size_t kFewBytes = 256;
  const Buffer& buffer = flow.buffer(view.buffer);
  const std::size_t bytes = ir::size_in_bytes(buffer.dtype, view.shape);
  if (bytes > kFewBytes || buffer.on_device || view.strides != packed_strides(view.shape)) {
    key.push_back(static_cast<int64_t>(buffer.version));
  } else if (bytes > 0) {
    const std::size_t start = key.size();
    key.resize(start + ((bytes + sizeof(int64_t) - 1) / sizeof(int64_t)));
    std::memcpy(&key[start], flow.addresses()[view.buffer] + (view.offset * ir::element_size(buffer.dtype)), bytes);
  }
}

}  // namespace

/// A kernel that sizes its output waits for the device, and a single kernel gains nothing from a graph.
void Stage::find_device_spans() {
  const auto only_launches = [this](const KernelCall& call) {
    return call.step->kernels[call.index].on_device &&
           std::ranges::none_of(call.step->outputs, [this](const Port& port) {
             return port.view != kNoView && flow().buffer_of(port.view).kind == Buffer::Kind::RunSized;
           });
  };
  std::size_t count = 0;
  for (std::size_t begin = 0, end = 0; begin < calls_.size(); begin = ++end) {
    while (end < calls_.size() && only_launches(calls_[end])) ++end;
    if (end < begin + 2) continue;
    if (count == device_spans_.size()) device_spans_.push_back({flow().environment().queue->make_launcher()});
    DeviceSpan& span = device_spans_[count++];
    span.begin = begin;
    span.end = end;
    describe_kernels(span);
  }
  device_spans_.erase(device_spans_.begin() + static_cast<std::ptrdiff_t>(count), device_spans_.end());
}

/// Kernels follow from the imports that vary. Their names tell the choices apart that depend on earlier shapes too.
void Stage::describe_kernels(DeviceSpan& span) {
  std::vector<int64_t>& key = span.key;
  key.clear();
  for (const Import& import : selection_.imports) {
    if (!import.outline.varies) continue;
    const View& view = flow().view(import.view);
    key.push_back(view.offset);
    append_words(view.shape, key);
    append_words(view.strides, key);
    if (import.outline.memory == Buffer::Kind::Known) append_contents(flow(), view, key);
  }
  span.buffers.clear();
  const auto note = [&](BufferId id) {
    if (flow().buffer(id).on_device) span.buffers.push_back(id);
  };
  std::size_t names = span.begin;
  for (const KernelCall& call : std::span(calls_).subspan(span.begin, span.end - span.begin)) {
    const Step& step = *call.step;
    names = (31 * names) + std::hash<std::string_view>()(step.kernels[call.index].info.name.view());
    for (const auto* ports : {&step.inputs, &step.outputs}) {
      for (const Port& port : *ports) {
        if (port.view != kNoView) note(flow().view(port.view).buffer);
      }
    }
    for (const auto* own : {&step.temporaries, &step.constants}) std::ranges::for_each(*own, note);
  }
  key.push_back(static_cast<int64_t>(names));
  key.resize(key.size() + span.buffers.size());
}

std::span<const int64_t> Stage::present_key(DeviceSpan& span) const {
  std::ranges::transform(span.buffers, span.key.end() - std::ssize(span.buffers),
                         [this](BufferId id) { return reinterpret_cast<std::intptr_t>(flow().addresses()[id]); });
  return span.key;
}

}  // namespace minirt::runtime
