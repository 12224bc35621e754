# Each file kernels/NAME.cpp is the program bench_NAME, built as the README tells users to build generated code.
find_package(benchmark REQUIRED)

add_library(bench_settings INTERFACE)
target_compile_features(bench_settings INTERFACE cxx_std_20)
target_compile_options(bench_settings INTERFACE -O2 -march=native)
target_include_directories(bench_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_settings INTERFACE ingot::runtime benchmark::benchmark)

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)
foreach(source IN LISTS kernel_sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(bench_${name} PRIVATE bench_settings benchmark::benchmark_main)
endforeach()
