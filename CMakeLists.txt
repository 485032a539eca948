# Builds the C interface with Cargo. It gives the targets vkiln::static and vkiln::shared, both to add_subdirectory
# and, once installed, to find_package(vkiln). See docs/embedding-cpp.md.
cmake_minimum_required(VERSION 3.20)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(vkiln VERSION ${version} LANGUAGES C)

find_program(VKILN_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(VKILN_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(VKILN_FEATURES capi CACHE STRING "Cargo's features, with commas between them")
set(VKILN_RUST_TARGET "" CACHE STRING "The Rust target to cross-compile for, such as aarch64-linux-android")
set(VKILN_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")

string(REGEX REPLACE "^dev$" "debug" profile_folder "${VKILN_PROFILE}")
cmake_path(APPEND VKILN_TARGET_DIR ${VKILN_RUST_TARGET} ${profile_folder} OUTPUT_VARIABLE built)
include(cmake/vkiln-targets.cmake)
vkiln_add_targets("${PROJECT_SOURCE_DIR}/include" "${built}" "${built}" GLOBAL)

# Cargo knows when there is nothing to do.
add_custom_target(vkiln_cargo ALL
  COMMAND "${VKILN_CARGO}" rustc --locked --lib --crate-type staticlib,cdylib --profile ${VKILN_PROFILE}
    --no-default-features --features ${VKILN_FEATURES} --target-dir "${VKILN_TARGET_DIR}"
    $<$<BOOL:${VKILN_RUST_TARGET}>:--target=${VKILN_RUST_TARGET}>
  BYPRODUCTS ${vkiln_libraries} ${vkiln_dll}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)
add_dependencies(vkiln::static vkiln_cargo)
add_dependencies(vkiln::shared vkiln_cargo)

# A host that builds vkiln as a subdirectory installs what it needs itself.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/vkiln")
  configure_package_config_file(cmake/vkiln-config.cmake.in vkiln-config.cmake INSTALL_DESTINATION "${package}"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_BINDIR)
  write_basic_package_version_file(vkiln-config-version.cmake COMPATIBILITY SameMinorVersion)

  file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  list(TRANSFORM vkiln_system_libraries PREPEND -l REGEX "^[^-]")
  list(JOIN vkiln_system_libraries " " private_libraries)
  configure_file(cmake/vkiln.pc.in vkiln.pc @ONLY)

  install(FILES include/vkiln.h TYPE INCLUDE)
  install(FILES ${vkiln_libraries} TYPE LIB)
  if(vkiln_dll)
    install(FILES ${vkiln_dll} TYPE BIN)
  endif()
  install(FILES "${PROJECT_BINARY_DIR}/vkiln.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  install(FILES cmake/vkiln-targets.cmake "${PROJECT_BINARY_DIR}/vkiln-config.cmake"
    "${PROJECT_BINARY_DIR}/vkiln-config-version.cmake" DESTINATION "${package}")
endif()
