add_library(xferbench_kernels STATIC atomics.cpp portable.cpp probes.cpp reference.cpp table.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(xferbench_kernels PRIVATE movsb.cpp sse2.cpp avx2.cpp avx512.cpp)
  set_source_files_properties(avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(avx512.cpp PROPERTIES COMPILE_OPTIONS -mavx512f)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(xferbench_kernels PRIVATE neon.cpp sve.cpp)
  file(CONFIGURE OUTPUT atomics_lse.cpp CONTENT "#define XFERBENCH_LSE\n#include \"${CMAKE_CURRENT_SOURCE_DIR}/atomics.cpp\"\n")
  target_sources(xferbench_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/atomics_lse.cpp)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/atomics_lse.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.1-a)
  set_source_files_properties(atomics.cpp PROPERTIES COMPILE_OPTIONS "-march=armv8-a;-mno-outline-atomics")
  set_source_files_properties(sve.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+sve)
endif()
# The loops are optimised in every build type, and aligned so that unrelated edits do not move their speed.
target_compile_options(xferbench_kernels PRIVATE -O2 -falign-loops=64)
target_include_directories(xferbench_kernels INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)

# PTX for the oldest GPU that this nvcc knows, from Volta on, and for sm_80, which loads into shared memory
# asynchronously. The driver compiles it for the GPU at hand.
if(XFERBENCH_CUDA_INCLUDE_DIR)
  execute_process(COMMAND ${XFERBENCH_NVCC} --list-gpu-arch OUTPUT_VARIABLE architectures)
  string(REGEX MATCH "compute_[7-9][0-9]" oldest_architecture "${architectures}")
  set(sm_80_architecture compute_80)
  file(GLOB gpu_sources gpu/* shuffled_order.hpp)
  foreach(name oldest sm_80)
    set(ptx ${PROJECT_BINARY_DIR}/${name}.ptx)
    add_custom_command(OUTPUT ${ptx} DEPENDS ${gpu_sources}
      COMMAND ${XFERBENCH_NVCC} --ptx -std=c++17 -arch=${${name}_architecture} -I${CMAKE_CURRENT_SOURCE_DIR}/.. -o ${ptx}
        ${CMAKE_CURRENT_SOURCE_DIR}/gpu/module.cu)
    list(APPEND ptx_files ${ptx})
  endforeach()
  target_sources(xferbench_kernels PRIVATE gpu/embedded.cpp ${ptx_files})
  set_source_files_properties(gpu/embedded.cpp PROPERTIES
    OBJECT_DEPENDS "${ptx_files}" COMPILE_DEFINITIONS XFERBENCH_PTX_FOLDER="${PROJECT_BINARY_DIR}")
endif()
