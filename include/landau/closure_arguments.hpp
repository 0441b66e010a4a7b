// The arrays and callbacks that the line and tensor closures share. Include <landau.hpp>.
#ifndef LANDAU_CLOSURE_ARGUMENTS_HPP
#define LANDAU_CLOSURE_ARGUMENTS_HPP

#include <exception>
#include <functional>

#include "view.hpp"

namespace landau {

/// Consecutive elements: a container, or a part of the host's own vector of unknowns.
template <class T> struct Span {
  T *data = nullptr;
  std::size_t size = 0;

  Span(T *first, std::size_t count) : data(first), size(count) {}
  template <class Container, class = detail::EnableForContainer<Container, T>>
  Span(Container &&values) : data(values.data()), size(values.size()) {}
};

/// `all_gather(send, receive, count)` fills `receive` with each rank's `count` values in rank order, as
/// MPI_Allgather does. An exception that it throws is rethrown by the call.
using AllGather = std::function<void(const double *, double *, std::size_t)>;

namespace detail {

/// A host's function during one call. It stores an exception, which must not unwind through the library.
template <class Function> class Callback {
public:
  explicit Callback(const Function &function) : function_(function) {}

  bool is_set() const { return static_cast<bool>(function_); }

  /// Returns false if the function threw.
  template <class... Arguments> bool try_call(Arguments... arguments) noexcept {
    try {
      function_(arguments...);
      return true;
    } catch (...) {
      exception_ = std::current_exception();
      return false;
    }
  }

  /// Throws the function's exception, or else the library's error.
  void check_result(landau_status status) const {
    if (exception_) {
      std::rethrow_exception(exception_);
    }
    check_status(status);
  }

private:
  const Function &function_;
  std::exception_ptr exception_{};
};

inline int call_all_gather(const double *send, double *receive, std::size_t count, void *context) {
  return static_cast<Callback<AllGather> *>(context)->try_call(send, receive, count) ? 0 : 1;
}

inline landau_communicator create_communicator(Callback<AllGather> &all_gather) {
  return {all_gather.is_set() ? call_all_gather : nullptr, &all_gather};
}

} // namespace detail
} // namespace landau

#endif
