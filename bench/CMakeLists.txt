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

# Each file fit/NAME.cpp is the program fit_NAME, which fits the tuned numbers of that name to this machine.
foreach(name matmul conv_cost)
  add_executable(fit_${name} EXCLUDE_FROM_ALL fit/${name}.cpp)
  target_link_libraries(fit_${name} PRIVATE bench_settings)
endforeach()
target_link_libraries(fit_conv_cost PRIVATE ingot_translator)
# Otherwise the translator's lower level of optimisation would come last, and win.
set_source_files_properties(fit/conv_cost.cpp PROPERTIES COMPILE_OPTIONS -O2)

# Times whole models for compare.py. The peers are their makers' own builds, from requirements.txt.
find_package(nlohmann_json REQUIRED)
find_package(reproc++ REQUIRED)
set(openvino ${PROJECT_SOURCE_DIR}/.env/lib/python3.11/site-packages/openvino)
file(GLOB openvino_library CONFIGURE_DEPENDS ${openvino}/libs/libopenvino.so.*)
file(GLOB model_sources CONFIGURE_DEPENDS models/*.cpp)
add_executable(bench_models EXCLUDE_FROM_ALL ${model_sources})
target_include_directories(bench_models SYSTEM PRIVATE ${openvino}/include)
target_link_libraries(bench_models PRIVATE bench_settings nlohmann_json::nlohmann_json reproc++ ${openvino_library}
                                           ${CMAKE_DL_LIBS})
