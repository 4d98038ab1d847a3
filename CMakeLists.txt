cmake_minimum_required(VERSION 3.20)
project(xferbench VERSION 0.3.0 DESCRIPTION "Transfer bandwidth on NUMA and HBM machines" LANGUAGES CXX)

option(XFERBENCH_TESTS "Build the tests" OFF)
option(XFERBENCH_UNITY "Compile many files as one unit, which parses the large headers once" ON)
option(XFERBENCH_WERROR "Treat compiler warnings as errors" OFF)
set(XFERBENCH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# An installed program must still find libraries that came from a module or from conda.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Or CMake pads the path with an empty entry, and libraries are sought in whatever folder the program is run from.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees an impossible overlap inside std::string's own concatenation.
  add_compile_options(-Wno-restrict)
endif()
if(XFERBENCH_WERROR)
  add_compile_options(-Werror)
endif()
if(XFERBENCH_SANITIZE)
  add_compile_options(-fsanitize=${XFERBENCH_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${XFERBENCH_SANITIZE})
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
# Where a prefix such as conda's has GNU libiconv, its header hides the C library's, so it must be linked too.
find_library(gnu_iconv iconv)
if(gnu_iconv)
  set(Iconv_IS_BUILT_IN OFF)
endif()
find_package(Iconv REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

# Not by pkg-config: some distributions ship no file for libnuma, and conda-forge's for hwloc asks for libxml2's.
function(import_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(${name}::${name} UNKNOWN IMPORTED)
  set_target_properties(${name}::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()
import_library(hwloc hwloc.h)
import_library(numa numaif.h)

# OpenSHMEM is loaded only by a run that asks for it. Set these two for another library than the MPI's own.
find_path(XFERBENCH_SHMEM_INCLUDE_DIR shmem.h HINTS ${MPI_CXX_INCLUDE_DIRS})
get_filename_component(mpi_folder "${MPI_mpi_LIBRARY}" DIRECTORY)
find_library(XFERBENCH_SHMEM_LIBRARY oshmem HINTS ${mpi_folder} NO_DEFAULT_PATH)
if(XFERBENCH_SHMEM_INCLUDE_DIR AND XFERBENCH_SHMEM_LIBRARY)
  # By its major version, which outlasts an update and needs no development package.
  file(REAL_PATH ${XFERBENCH_SHMEM_LIBRARY} shmem_library)
  string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" shmem_library ${shmem_library})
  set(XFERBENCH_SHMEM_HEADER "${XFERBENCH_SHMEM_INCLUDE_DIR}/shmem.h")
endif()

# The GPU engines need nvcc and its cuda.h to build, and only the driver to run. -DXFERBENCH_NVCC= leaves them out.
find_program(XFERBENCH_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(XFERBENCH_NVCC AND NOT CMAKE_CROSSCOMPILING)
  file(REAL_PATH ${XFERBENCH_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH nvcc_folder)
  find_path(XFERBENCH_CUDA_INCLUDE_DIR cuda.h
    HINTS ${nvcc_folder}/../include ${nvcc_folder}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
  # An nvcc that cannot work with this machine's compiler must not take the whole build with it.
  execute_process(COMMAND ${XFERBENCH_NVCC} --ptx -std=c++17 -x cu /dev/null -o ${PROJECT_BINARY_DIR}/probe.ptx
    RESULT_VARIABLE nvcc_failure ERROR_VARIABLE nvcc_error)
  if(nvcc_failure)
    message(WARNING "The GPU engines are left out, since nvcc fails: ${nvcc_error}")
  endif()
endif()
if(NOT XFERBENCH_NVCC OR nvcc_failure)
  set(XFERBENCH_CUDA_INCLUDE_DIR "")
endif()
# The GPUs' health needs nvml.h, which CUDA packages apart.
if(XFERBENCH_CUDA_INCLUDE_DIR)
  find_path(XFERBENCH_NVML_INCLUDE_DIR nvml.h HINTS ${XFERBENCH_CUDA_INCLUDE_DIR}
    PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
else()
  set(XFERBENCH_NVML_INCLUDE_DIR "")
endif()

add_subdirectory(kernels)
add_subdirectory(perftest)
add_subdirectory(packaging)

if(XFERBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
