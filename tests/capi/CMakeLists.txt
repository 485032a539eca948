cmake_minimum_required(VERSION 3.20)
project(vkiln_tests C CXX)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -pedantic -Werror)
add_subdirectory(../../examples/cpp example)

find_package(PkgConfig REQUIRED)
pkg_check_modules(by_pkg_config REQUIRED IMPORTED_TARGET vkiln)
add_executable(plain plain.c)
set_target_properties(plain PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(plain PRIVATE PkgConfig::by_pkg_config)

foreach(stage frag comp)
  add_custom_command(OUTPUT layout.${stage}.h DEPENDS layout.${stage}
    COMMAND glslangValidator --quiet -V "${PROJECT_SOURCE_DIR}/layout.${stage}" --vn layout_${stage} -o layout.${stage}.h)
endforeach()

find_package(Vulkan REQUIRED)
find_package(vkiln 0.1 REQUIRED)
add_executable(tests rig.cpp state.cpp shaders.cpp cache.cpp device.cpp layout.frag.h layout.comp.h)
set_target_properties(tests PROPERTIES UNITY_BUILD ON)
target_compile_features(tests PRIVATE cxx_std_20)
target_include_directories(tests PRIVATE ../../examples/cpp "${PROJECT_BINARY_DIR}")
target_link_libraries(tests PRIVATE vkiln::shared Vulkan::Vulkan)
