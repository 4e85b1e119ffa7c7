// stream MODEL: smooths a signal that arrives in chunks of any length, with the state kept in the Session.
#include <cstdint>
#include <cstdio>
#include <minirt/minirt.hpp>
#include <vector>

namespace {

int report(const minirt::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.message.c_str());
  return 1;
}

/// Prints the chunk, smoothed.
minirt::Status smooth(minirt::Session& session, const std::vector<float>& chunk) {
  const auto samples = minirt::Tensor::borrow({1, 1, static_cast<std::int64_t>(chunk.size())}, chunk.data());
  if (!samples) return samples.error();
  if (minirt::Status fed = session.set_input("samples", *samples); !fed) return fed;
  if (minirt::Status ran = session.run(); !ran) return ran;

  const minirt::Tensor& smoothed = session.outputs()[0];
  for (std::size_t i = 0; i < smoothed.size(); ++i) std::printf(" %g", static_cast<double>(smoothed.data<float>()[i]));
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: stream MODEL\n");
    return 2;
  }
  const minirt::Result<minirt::Model> model = minirt::Model::load(argv[1]);
  if (!model) return report(model.error());
  minirt::Result<minirt::Session> session = minirt::Session::create(*model);
  if (!session) return report(session.error());
  if (const minirt::Status carried = session->carry("next_tail", "tail"); !carried) return report(carried.error());

  // One signal, cut up in two ways. Both lines come out the same.
  using Chunks = std::vector<std::vector<float>>;
  for (const Chunks& chunks : {Chunks{{4, 8, 12, 16, 0, 0, 0, 8}}, Chunks{{4, 8}, {12}, {16, 0, 0, 0}, {8}}}) {
    session->reset_state();
    std::printf("in %zu:", chunks.size());
    for (const std::vector<float>& chunk : chunks) {
      if (const minirt::Status done = smooth(*session, chunk); !done) return report(done.error());
    }
    std::printf("\n");
  }
  return 0;
}
