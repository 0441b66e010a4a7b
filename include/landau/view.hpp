// Array views and errors, which every part of the C++ interface uses. Include <landau.hpp>.
#ifndef LANDAU_VIEW_HPP
#define LANDAU_VIEW_HPP

#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "bridge.hpp"

namespace landau {

/// What every failing call throws. The message names the cause.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Enables a constructor for a std::vector, std::array or std::span of `T`.
template <class Container, class T>
using EnableForContainer = std::enable_if_t<std::is_convertible_v<decltype(std::declval<Container &>().data()), T *>>;

} // namespace detail

/// One field of many cells: a pointer and a stride in elements, which may be negative.
/// An empty view leaves the field out. An input with stride 0 repeats one value.
template <class T> struct View {
  T *data = nullptr;
  std::ptrdiff_t stride = 1;
  /// A container's size, which calls check. For a bare pointer it is unknown.
  std::size_t size = std::numeric_limits<std::size_t>::max();

  View() = default;
  View(T *first, std::ptrdiff_t step = 1) : data(first), stride(step) {}
  /// All of a std::vector, std::array or std::span.
  template <class Container, class = detail::EnableForContainer<Container, T>>
  View(Container &values) : data(values.data()), size(values.size()) {}
};

using Input = View<const double>;
using Output = View<double>;
using FlagOutput = View<std::uint8_t>;

namespace detail {

inline void check_status(landau_status status) {
  if (status != LANDAU_OK) {
    throw Error(bridge::last_error());
  }
}

[[noreturn]] inline void throw_size_error(const char *name, std::size_t size, std::size_t count) {
  throw Error(std::string("`") + name + "` has " + std::to_string(size) + " values for " + std::to_string(count) +
              " cells");
}

/// Throws if `view` is of a container with fewer than `count` elements.
template <class CView, class T> CView to_c(const View<T> &view, std::size_t count, const char *name) {
  if (view.size < count) {
    throw_size_error(name, view.size, count);
  }
  return {view.data, view.stride};
}

/// The address of a temporary, which is valid until the end of the full expression.
template <class T> const T *get_address(const T &value) { return &value; }

} // namespace detail
} // namespace landau

#endif
