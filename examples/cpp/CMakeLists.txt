cmake_minimum_required(VERSION 3.20)
project(vkiln_example CXX)

find_package(Vulkan REQUIRED)
find_package(vkiln REQUIRED)

add_executable(emulator main.cpp)
target_compile_features(emulator PRIVATE cxx_std_20)
target_link_libraries(emulator PRIVATE vkiln::static Vulkan::Vulkan)
