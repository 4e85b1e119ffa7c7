// The C API's sessions.
#include "api/c/bridge.h"
#include "minirt/session.hpp"

using namespace minirt::c_api;

struct minirt_session {
  minirt::Session session;
};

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
  return attempt([&] { check(not_null(session, "session")->session.set_input(index, borrow(tensor))); });
}

minirt_error* minirt_session_bind_output(minirt_session* session, size_t index, const minirt_tensor* tensor) {
  return attempt([&] { check(not_null(session, "session")->session.bind_output(index, borrow(tensor))); });
}

minirt_error* minirt_session_run(minirt_session* session) {
  return attempt([&] { check(not_null(session, "session")->session.run()); });
}

void minirt_session_cancel(minirt_session* session) {
  if (session != nullptr) session->session.cancel();
}

minirt_error* minirt_session_output(const minirt_session* session, size_t index, minirt_tensor* tensor) {
  return attempt([&] {
    const std::vector<minirt::Tensor>& outputs = not_null(session, "session")->session.outputs();
    if (index >= outputs.size()) {
      minirt::ir::fail(minirt::ErrorCode::InvalidArgument, "there is no output ", index,
                       outputs.empty() ? " until a run succeeds" : "");
    }
    *not_null(tensor, "tensor") = describe(outputs[index]);
  });
}

minirt_error* minirt_session_arena_bytes(const minirt_session* session, size_t* bytes) {
  return attempt([&] { *not_null(bytes, "bytes") = unwrap(not_null(session, "session")->session.plan()).arena_bytes; });
}
