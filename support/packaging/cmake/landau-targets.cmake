# Defines landau::shared, landau::static and landau::landau, and landau::fortran if Fortran is enabled.
# DEFAULT is `shared` or `static`: the one that landau::landau stands for.
function(landau_add_targets libraries includes default)
  foreach(kind shared static)
    string(TOUPPER ${kind} type)
    add_library(landau::${kind} ${type} IMPORTED GLOBAL)
    target_include_directories(landau::${kind} INTERFACE "${includes}")
    if(CMAKE_CXX_COMPILER_LOADED)
      target_compile_features(landau::${kind} INTERFACE cxx_std_17)
    endif()
  endforeach()
  file(STRINGS "${includes}/landau.h" abi REGEX "^#define LANDAU_ABI ")
  string(REGEX MATCH "[0-9]+" abi "${abi}")
  set_target_properties(landau::shared PROPERTIES
    IMPORTED_LOCATION "${libraries}/liblandau.so.${abi}" IMPORTED_SONAME liblandau.so.${abi})
  set_target_properties(landau::static PROPERTIES
    IMPORTED_LOCATION "${libraries}/liblandau.a" INTERFACE_LINK_LIBRARIES "stdc++;m;dl;pthread")
  add_library(landau::landau INTERFACE IMPORTED GLOBAL)
  target_link_libraries(landau::landau INTERFACE landau::${default})

  # A .mod file suits one compiler only, so the host's compiler builds the module.
  if(CMAKE_Fortran_COMPILER_LOADED)
    set(modules "${CMAKE_CURRENT_BINARY_DIR}/landau_modules")
    add_library(landau_fortran STATIC EXCLUDE_FROM_ALL "${includes}/landau.f90")
    set_target_properties(landau_fortran PROPERTIES
      Fortran_MODULE_DIRECTORY "${modules}" POSITION_INDEPENDENT_CODE ON)
    target_include_directories(landau_fortran PUBLIC "${modules}")
    target_link_libraries(landau_fortran PUBLIC landau::landau)
    add_library(landau::fortran ALIAS landau_fortran)
  endif()
endfunction()
