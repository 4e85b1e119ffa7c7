// The C API's sessions.
#include "api/c/bridge.h"
#include "api/internals.h"
#include "api/session_state.h"
#include "minirt/session.hpp"

using namespace minirt::c_api;

struct minirt_session {
  minirt::Session session;
  /// By input, what minirt_session_state() last described.
  std::vector<minirt::Tensor> read_states;
};

namespace {

/// Calls `body` on what stands behind the session. Unlike the C++ API, that takes a tensor without allocating.
template <typename Body>
minirt_error* attempt_on(const minirt_session* session, const Body& body) {
  return attempt([&] {
    auto& state = minirt::Internals::state(const_cast<minirt::Session&>(not_null(session, "session")->session));
    throw_if_failed(minirt::guarded(state.origin(), [&] { body(state); }));
  });
}

std::span<const minirt::ir::Tensor> sequence_of(const minirt::runtime::SessionState& state, size_t index) {
  return state.result_sequence(index).tensors();
}

}  // namespace

minirt_error* minirt_session_create(const minirt_model* model, const minirt_session_options* options,
                                    minirt_session** session) {
  return attempt([&] {
    *not_null(session, "session") = nullptr;
    const minirt_session_options c = options_from(options);
    const minirt::SessionOptions converted{
        .threads = c.threads, .arena = c.arena, .arena_bytes = c.arena_bytes, .stream = c.stream};
    *session = new minirt_session{unwrap(minirt::Session::create(not_null(model, "model")->model, converted))};
  });
}

void minirt_session_free(minirt_session* session) { delete session; }

minirt_error* minirt_session_set_input(minirt_session* session, size_t index, const minirt_tensor* tensor) {
  return attempt_on(session, [&](auto& state) { state.set_input(index, to_feed(tensor)); });
}

minirt_error* minirt_session_set_sequence(minirt_session* session, size_t index, size_t count,
                                          const minirt_tensor* tensors) {
  return attempt([&] {
    std::vector<minirt::Tensor> borrowed;
    for (const minirt_tensor& tensor : array_of(tensors, count, "tensors")) borrowed.push_back(borrow(&tensor));
    throw_if_failed(not_null(session, "session")->session.set_sequence(index, borrowed));
  });
}

minirt_error* minirt_session_bind_output(minirt_session* session, size_t index, const minirt_tensor* tensor) {
  return attempt([&] { throw_if_failed(not_null(session, "session")->session.bind_output(index, borrow(tensor))); });
}

minirt_error* minirt_session_carry(minirt_session* session, size_t output, size_t input) {
  return attempt_on(session, [&](auto& state) { state.carry(output, input); });
}

minirt_error* minirt_session_state(minirt_session* session, size_t input, minirt_tensor* tensor) {
  return attempt([&] {
    not_null(tensor, "tensor");
    const minirt::Tensor state = unwrap(not_null(session, "session")->session.state(input));
    session->read_states.resize(session->session.model().inputs().size());
    *tensor = describe(session->read_states[input] = state);
  });
}

minirt_error* minirt_session_set_state(minirt_session* session, size_t input, const minirt_tensor* tensor) {
  return attempt_on(session, [&](auto& state) { state.set_state(input, to_feed(tensor)); });
}

void minirt_session_reset_state(minirt_session* session) {
  if (session != nullptr) session->session.reset_state();
}

minirt_error* minirt_session_run(minirt_session* session) {
  return attempt([&] { throw_if_failed(not_null(session, "session")->session.run()); });
}

minirt_error* minirt_session_enqueue(minirt_session* session) {
  return attempt([&] { throw_if_failed(not_null(session, "session")->session.enqueue()); });
}

minirt_error* minirt_session_wait(minirt_session* session) {
  return attempt([&] { throw_if_failed(not_null(session, "session")->session.wait()); });
}

void minirt_session_cancel(minirt_session* session) {
  if (session != nullptr) session->session.cancel();
}

minirt_error* minirt_session_output(const minirt_session* session, size_t index, minirt_tensor* tensor) {
  return attempt_on(session, [&](const auto& state) {
    const minirt::runtime::Feed& result = state.result(index);
    if (!result || result.sequence) {
      minirt::ir::fail(minirt::ErrorCode::InvalidArgument, "output '", state.model().outputs()[index].name, "' ",
                       result ? "is a sequence" : "has no value");
    }
    minirt::Internals::to_ir(state.outputs()[index]);  // A copy that was put off is made here, where it can fail.
    *not_null(tensor, "tensor") = describe(state.outputs()[index]);
  });
}

int32_t minirt_session_has_output(const minirt_session* session, size_t index) {
  return session != nullptr && session->session.has_output(index) ? 1 : 0;
}

minirt_error* minirt_session_sequence_length(const minirt_session* session, size_t index, size_t* length) {
  return attempt_on(session,
                    [&](const auto& state) { *not_null(length, "length") = sequence_of(state, index).size(); });
}

minirt_error* minirt_session_sequence_at(const minirt_session* session, size_t index, size_t position,
                                         minirt_tensor* tensor) {
  return attempt_on(session, [&](const auto& state) {
    const auto tensors = sequence_of(state, index);
    if (position >= tensors.size()) {
      minirt::ir::fail(minirt::ErrorCode::InvalidArgument, "position ", position, " is outside a sequence of ",
                       tensors.size());
    }
    const minirt::ir::Tensor& element = tensors[position];
    *not_null(tensor, "tensor") = {static_cast<minirt_dtype>(element.dtype()), element.rank(), element.shape().data(),
                                   const_cast<std::byte*>(element.bytes()), MINIRT_MEMORY_HOST};
  });
}

minirt_error* minirt_session_arena_bytes(const minirt_session* session, size_t* bytes) {
  return attempt([&] { *not_null(bytes, "bytes") = unwrap(not_null(session, "session")->session.plan()).arena_bytes; });
}
