# For FetchContent and add_subdirectory: builds the library, without the tools, by running Cargo.
# landau::landau is static unless BUILD_SHARED_LIBS is on. To install landau, use `make install`.
cmake_minimum_required(VERSION 3.16)
project(landau LANGUAGES CXX)

find_program(LANDAU_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin")
if(NOT LANDAU_CARGO)
  message(FATAL_ERROR "Building landau needs Rust's cargo. Without it, use find_package on an installed copy.")
endif()
if(DEFINED ENV{CARGO_TARGET_DIR})
  get_filename_component(cargo_target "$ENV{CARGO_TARGET_DIR}" ABSOLUTE)
else()
  set(cargo_target "${PROJECT_BINARY_DIR}/cargo")
endif()
set(archive "${cargo_target}/release/liblandau.a")
set(libraries "${PROJECT_BINARY_DIR}/lib")
set(with_compiler "${CMAKE_COMMAND}" -E env "CXX=${CMAKE_CXX_COMPILER}")
file(STRINGS include/landau.h abi REGEX "^#define LANDAU_ABI ")
string(REGEX MATCH "[0-9]+" abi "${abi}")

# Cargo knows when its output is stale, and leaves its date alone when it is not.
add_custom_target(landau_cargo
  COMMAND ${with_compiler} "${LANDAU_CARGO}" rustc --release --locked --lib --no-default-features
    --crate-type staticlib --target-dir "${cargo_target}"
  BYPRODUCTS "${archive}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
add_custom_command(OUTPUT "${libraries}/liblandau.a" "${libraries}/liblandau.so.${abi}"
  COMMAND ${with_compiler} "${PROJECT_SOURCE_DIR}/support/packaging/libraries.sh" "${archive}" "${libraries}"
  DEPENDS "${archive}" support/packaging/libraries.sh
  VERBATIM)
add_custom_target(landau_libraries ALL DEPENDS "${libraries}/liblandau.a")
add_dependencies(landau_libraries landau_cargo)

include(support/packaging/cmake/landau-targets.cmake)
if(BUILD_SHARED_LIBS)
  landau_add_targets("${libraries}" "${PROJECT_SOURCE_DIR}/include" shared)
else()
  landau_add_targets("${libraries}" "${PROJECT_SOURCE_DIR}/include" static)
endif()
add_dependencies(landau::shared landau_libraries)
add_dependencies(landau::static landau_libraries)
