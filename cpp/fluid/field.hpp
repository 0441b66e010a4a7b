// An array with one value for each cell, and its reductions.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

using Field = std::vector<double>;
inline constexpr double pi = 3.14159265358979323846;

inline double compute_mean(const Field &values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
}

inline double compute_mean_product(const Field &first, const Field &second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0) / double(first.size());
}

inline double compute_max_magnitude(const Field &values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double max, double value) { return std::max(max, std::abs(value)); });
}

/// target += factor * source.
inline void add_scaled(Field &target, double factor, const Field &source) {
  for (std::size_t i = 0; i < source.size(); ++i) {
    target[i] += factor * source[i];
  }
}
