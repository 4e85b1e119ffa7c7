#include "compile/concatenation.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "compile/conversion.h"
#include "compile/preparation.h"

namespace minirt::runtime {
namespace {

/// An input, and where in the output it belongs.
struct Piece {
  Term input;
  View place;
  /// Its elements in each row of the output.
  int64_t run = 0;
};

/// Moves a buffer of `rows` rows of `row` elements to `start` in one whose rows are `pitch` apart.
struct Embedding {
  int64_t rows = 0;
  int64_t row = 0;
  int64_t pitch = 0;
  int64_t start = 0;

  /// Absent if the view runs across the end of a row, or would no longer suit a step that uses it.
  std::optional<View> apply(View view) const {
    if (rows == 1 || view.shape.contains(0)) {
      view.offset += start;
      return view;
    }
    int64_t first = view.offset % row;
    int64_t last = first;
    view.offset = start + (view.offset / row * pitch) + first;
    for (int axis = 0; axis < view.shape.rank(); ++axis) {
      int64_t& stride = view.strides[axis];
      if (stride % row == 0) {
        stride = stride / row * pitch;
      } else {
        (stride < 0 ? first : last) += stride * (view.shape[axis] - 1);
      }
    }
    const auto is_met = [&](const Layout& demand) { return demand.admits(view.shape, view.strides); };
    if (first < 0 || last >= row || !std::ranges::all_of(view.demands, is_met)) return std::nullopt;
    return view;
  }
};

bool same_elements(const View& a, const View& b) {
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.offset == b.offset;
}

class Concatenation {
 public:
  Concatenation(Dataflow& flow, const Application& node, int axis) : flow_(flow), node_(node) {
    const Shape& shape = *node.outputs[0]->shape;
    folded_ = std::ranges::all_of(node.inputs, [&](Term input) { return flow.is_constant(input); }) &&
              ir::size_in_bytes(node.outputs[0]->dtype, shape) <= flow.fold_limit();
    const StoredForm form = choose_form();
    output_ = flow.add_array(form.dtype, shape, form.layout.order, form.on_device);

    const View whole = flow.view(output_);
    pitch_ = whole.strides[axis] * shape[axis];
    int64_t offset = 0;
    for (const Term input : node.inputs) {
      const Shape& part = *flow.value(input).type.shape;
      if (part.contains(0)) continue;
      pieces_.push_back({input, {whole.buffer, offset, part, whole.strides}, part[axis] * whole.strides[axis]});
      offset += pieces_.back().run;
    }
  }

  ViewId plan() {
    for (std::span<const Piece> rest = pieces_; !rest.empty();) {
      const std::size_t embedded = embed(rest);
      if (embedded == 0) copy(rest.front());
      rest = rest.subspan(std::max<std::size_t>(embedded, 1));
    }
    return output_;
  }

 private:
  /// Follows the largest input that is computed, so that it at least need not be rearranged.
  StoredForm choose_form() const {
    const auto weight = [&](Term input) {
      return std::pair(!flow_.is_constant(input), ir::element_count(*flow_.value(input).type.shape));
    };
    const ViewId leader = flow_.home(*std::ranges::max_element(node_.inputs, {}, weight));
    const ValueType& type = *node_.outputs[0];
    StoredForm form{{memory_order(flow_.view(leader).shape, flow_.view(leader).strides)}, host_storage(type)};
    form.on_device = flow_.environment().accelerator != nullptr && !folded_;
    if (form.dtype == DType::Float32 && flow_.buffer_of(leader).on_device) form.dtype = flow_.buffer_of(leader).dtype;
    return form;
  }

  /// Moves the buffer of the first piece into the output, if it is made up of exactly the first few pieces, as the
  /// parts of a Split are. Gives their number, or 0.
  std::size_t embed(std::span<const Piece> pieces) {
    const BufferId source_id = flow_.view(flow_.home(pieces.front().input)).buffer;
    const BufferId target_id = flow_.view(output_).buffer;
    Buffer& source = flow_.buffer(source_id);
    Buffer& target = flow_.buffer(target_id);
    if (source.kind != Buffer::Kind::Arena || source_id == target_id || source.dtype != target.dtype ||
        source.on_device != target.on_device) {
      return 0;
    }

    Embedding embedding{.rows = target.size / pitch_, .pitch = pitch_, .start = pieces.front().place.offset};
    std::size_t count = 0;
    while (count < pieces.size() && embedding.rows * embedding.row < source.size) embedding.row += pieces[count++].run;
    if (embedding.rows * embedding.row != source.size) return 0;
    for (const Piece& piece : pieces.first(count)) {
      const View& home = flow_.view(flow_.home(piece.input));
      const std::optional<View> moved = embedding.apply(home);
      if (home.buffer != source_id || !moved || !same_elements(*moved, piece.place)) return 0;
    }
    if (!std::ranges::all_of(source.views, [&](ViewId id) { return embedding.apply(flow_.view(id)).has_value(); })) {
      return 0;
    }

    for (const ViewId id : source.views) {
      flow_.view(id) = *embedding.apply(flow_.view(id));
      flow_.view(id).buffer = target_id;
      target.views.push_back(id);
    }
    source.views.clear();
    return count;
  }

  void copy(const Piece& piece) {
    const View& place = piece.place;
    const Buffer& target = flow_.buffer(place.buffer);
    const ViewId home = flow_.home(piece.input);
    const StoredForm anyhow{{memory_order(place.shape, flow_.view(home).strides), Gaps::Anywhere},
                            flow_.buffer_of(home).dtype,
                            target.on_device};
    const ViewId from = convert(flow_, piece.input, anyhow, node_.label);
    const ViewId to = flow_.add_view(place.buffer, place.shape, place.strides, place.offset);
    Step step = copy_step(flow_, from, to, node_.label);
    step.operation = {};
    if (folded_) {
      run_now(flow_, step);
    } else {
      flow_.steps().push_back(std::move(step));
    }
  }

  Dataflow& flow_;
  const Application& node_;
  bool folded_ = false;
  ViewId output_ = kNoView;
  /// The output's elements from one index of the axes outside the joined one to the next.
  int64_t pitch_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace

ViewId concatenate(Dataflow& flow, const Application& node, int axis) {
  for (const Term input : node.inputs) require(static_cast<bool>(input), "an input is omitted");
  return Concatenation(flow, node, axis).plan();
}

}  // namespace minirt::runtime
