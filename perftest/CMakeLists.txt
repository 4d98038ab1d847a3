configure_file(version.hpp.in ${PROJECT_BINARY_DIR}/generated/perftest/version.hpp @ONLY)

add_library(xferbench_headers INTERFACE)
target_include_directories(xferbench_headers INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(xferbench_headers INTERFACE xferbench_kernels fmt::fmt Iconv::Iconv hwloc::hwloc numa::numa
  nlohmann_json::nlohmann_json CLI11::CLI11 MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS})
add_library(xferbench_library STATIC)
target_link_libraries(xferbench_library PUBLIC xferbench_headers)
# OpenSHMEM shares the memory between these symbols. Open MPI's would otherwise find its own `_end` and crash now and
# then, and Sandia's would not load.
target_link_options(xferbench_library PUBLIC LINKER:--export-dynamic-symbol=__data_start
  LINKER:--export-dynamic-symbol=_end)

# add_unit(NAME OPTIMISATION PATTERNS...) compiles those sources as one. Each unit pays about ten seconds for the
# templates of JSON and fmt, so there are few.
function(add_unit name optimisation)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE xferbench_headers)
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:${optimisation}>)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${XFERBENCH_UNITY} UNITY_BUILD_BATCH_SIZE 0 OPTIMIZE_DEPENDENCIES ON)
  target_sources(xferbench_library PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

set(gpu_sources gpu/without_cuda.cpp)
if(XFERBENCH_CUDA_INCLUDE_DIR)
  set(gpu_sources gpu/cuda/*.cpp)
  target_include_directories(xferbench_headers SYSTEM INTERFACE ${XFERBENCH_CUDA_INCLUDE_DIR})
endif()
if(XFERBENCH_NVML_INCLUDE_DIR)
  list(APPEND gpu_sources gpu/nvml/*.cpp)
  target_include_directories(xferbench_headers SYSTEM INTERFACE ${XFERBENCH_NVML_INCLUDE_DIR})
else()
  list(APPEND gpu_sources gpu/without_nvml.cpp)
endif()

# Only the last has code that is timed, or that touches the data.
add_unit(records -O1 ../utils/*.cpp ../utils/host/*.cpp plan/*.cpp record/*.cpp analysis/*.cpp report/*.cpp measure/*.cpp)
add_unit(commands -Og launch/*.cpp commands/*.cpp commands/*/*.cpp cli/*.cpp)
add_unit(transfers -O2 ../utils/machine/*.cpp mpi/*.cpp memory/*.cpp engine/*.cpp executor/*.cpp executor/*/*.cpp ${gpu_sources})

add_executable(xferbench main.cpp)
target_link_libraries(xferbench PRIVATE xferbench_library)
