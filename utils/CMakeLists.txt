add_library(xferbench_utils STATIC
  files.cpp
  histogram.cpp
  live_memory.cpp
  machine.cpp
  markup.cpp
  memory_kinds.cpp
  page_placement.cpp
  shared_memory.cpp
  statistics.cpp
  stop_signal.cpp
  subprocess.cpp
  table.cpp
  text.cpp
  timer.cpp
  topology.cpp
  units.cpp)
# INTERFACE only: this folder's own sources cannot include the rest of the project.
target_include_directories(xferbench_utils INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(xferbench_utils PUBLIC fmt::fmt PRIVATE hwloc::hwloc numa::numa Iconv::Iconv)
set_target_properties(xferbench_utils PROPERTIES UNITY_BUILD ${XFERBENCH_UNITY} UNITY_BUILD_BATCH_SIZE 0)
