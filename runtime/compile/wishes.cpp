#include "compile/wishes.h"

#include "compile/node_context.h"

namespace minirt::runtime {
namespace {

using Route = Wish::Route;

class WishCollector final : public NodeContext<LayoutContext> {
 public:
  WishCollector(Dataflow& flow, Application& node, Wishes& wishes) : NodeContext(flow, node), wishes_(wishes) {
    wishes.problem = Problem::HostLoops;
    reset(wishes.inputs, node.inputs.size());
    reset(wishes.outputs, node.outputs.size());
    for (int input = 0; node.steering != 0 && input < input_count(); ++input) {
      if ((node.steering & only_input(input)) != 0) ignore(input);
    }
  }

  void run_on_backend(Problem problem) override { wishes_.problem = problem; }
  bool has_device() const override { return flow().environment().accelerator != nullptr; }

  Strides strides(int input) const override { return flow().view(home(input)).strides; }
  bool is_constant(int input) const override { return has_input(input) && flow().is_constant(home(input)); }
  bool gives_graph_output() const override { return node().label != nullptr && node().label->gives_output; }

  void read(int input, const Layout& layout) override { set_layout(find(wishes_.inputs, input), layout); }
  void write(int output, const Layout& layout) override { set_layout(find(wishes_.outputs, output), layout); }

  void read_as(int input, DType stored) override {
    if (Wish* wish = find(wishes_.inputs, input)) wish->stored = stored;
  }
  void write_as(int output, DType stored) override {
    if (Wish* wish = find(wishes_.outputs, output)) wish->stored = stored;
  }

  void read_packed(int input) override {
    Wish* wish = find(wishes_.inputs, input);
    if (wish != nullptr && wish->route != Route::Ignored) wish->route = Route::Packed;
  }
  void ignore(int input) override {
    if (Wish* wish = find(wishes_.inputs, input)) wish->route = Route::Ignored;
  }

  void view(int output, int input, const Strides& strides, int64_t offset) override {
    if (!has_output(output)) return;
    Wish& wish = route(output, Route::View, input);
    wish.layout.order = strides;
    wish.offset = offset;
  }
  void reshape(int output, int input) override {
    if (has_output(output)) route(output, Route::Reshape, input);
  }
  void concatenate(int axis) override { route(0, Route::Concatenation, axis); }

 private:
  /// The lists only grow, so that those which all nodes share are not made again and again.
  static void reset(std::vector<Wish>& wishes, std::size_t count) {
    if (wishes.size() < count) wishes.resize(count);
    for (Wish& wish : std::span(wishes).first(count)) {
      wish.route = Route::Kernel;
      wish.has_layout = false;
      wish.stored = DType::Undefined;
      wish.source = 0;
    }
  }

  /// Wishes about operands that the node does not list go nowhere.
  static Wish* find(std::vector<Wish>& wishes, int index) {
    return static_cast<std::size_t>(index) < wishes.size() ? &wishes[index] : nullptr;
  }

  static void set_layout(Wish* wish, const Layout& layout) {
    if (wish == nullptr || wish->route == Route::View) return;
    wish->has_layout = true;
    wish->layout = layout;
  }

  Wish& route(int output, Route route, int source) {
    if (route != Route::Concatenation) term(source);
    Wish& wish = wishes_.outputs.at(output);
    wish.route = route;
    wish.has_layout = false;
    wish.source = source;
    return wish;
  }

  ViewId home(int input) const {
    term(input);
    return node().homes[input];
  }

  Wishes& wishes_;
};

}  // namespace

bool Wish::has_same_choices(const Wish& other) const {
  return route == other.route && stored == other.stored && source == other.source && has_layout == other.has_layout &&
         (!has_layout || (layout.gaps == other.layout.gaps && layout.order == other.layout.order));
}

void collect_wishes(Dataflow& flow, Application& node, Wishes& wishes) {
  WishCollector collector(flow, node, wishes);
  node.op.op->arrange(collector);
}

}  // namespace minirt::runtime
