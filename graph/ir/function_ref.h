// A reference to a callable, for callbacks that end with the call. Unlike std::function it never allocates.
#pragma once

#include <type_traits>
#include <utility>

namespace minirt::ir {

template <typename Signature>
class FunctionRef;

template <typename Return, typename... Arguments>
class FunctionRef<Return(Arguments...)> {
 public:
  template <typename Callable>
    requires std::is_invocable_r_v<Return, const Callable&, Arguments...>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* target, Arguments... arguments) -> Return {
          return (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...);
        }) {}

  Return operator()(Arguments... arguments) const { return call_(callable_, std::forward<Arguments>(arguments)...); }

 private:
  const void* callable_;
  Return (*call_)(const void*, Arguments...);
};

}  // namespace minirt::ir
