configure_file(version.hpp.in ${PROJECT_BINARY_DIR}/generated/perftest/version.hpp @ONLY)

add_library(xferbench_perftest STATIC
  cli/analysis.cpp
  cli/campaign.cpp
  cli/compare.cpp
  cli/distribute.cpp
  cli/doctor.cpp
  cli/gate.cpp
  cli/help.cpp
  cli/launcher.cpp
  cli/list.cpp
  cli/manual.cpp
  cli/matrix.cpp
  cli/measuring.cpp
  cli/parser.cpp
  cli/pe.cpp
  cli/program.cpp
  cli/relay.cpp
  cli/request.cpp
  cli/sweep.cpp
  cli/topo.cpp
  cli/values.cpp
  compare/duel.cpp
  compare/estimate.cpp
  compare/judge.cpp
  compare/matching.cpp
  compare/outputs.cpp
  compare/side.cpp
  distribute/buffer.cpp
  distribute/crew.cpp
  distribute/distribute_plan.cpp
  distribute/distribute_view.cpp
  distribute/distribution_measurer.cpp
  distribute/ranking.cpp
  distribute/relay_tree.cpp
  distribute/shared_tiles.cpp
  distribute/sliced_tiles.cpp
  distribute/strategy.cpp
  distribute/whole.cpp
  doctor/config_space.cpp
  doctor/cpu_checks.cpp
  doctor/examination.cpp
  doctor/examination_text.cpp
  doctor/inventory.cpp
  doctor/link_checks.cpp
  doctor/live_checks.cpp
  doctor/memory_checks.cpp
  doctor/pci.cpp
  doctor/pci_dump.cpp
  doctor/pci_sysfs.cpp
  doctor/peer_checks.cpp
  doctor/system_files.cpp
  engine/arena.cpp
  engine/cma.cpp
  engine/cpu_drainer.cpp
  engine/direct.cpp
  engine/group.cpp
  engine/heap.cpp
  engine/kinds.cpp
  engine/mpi.cpp
  engine/mpi_settings.cpp
  engine/queue.cpp
  engine/shared_arenas.cpp
  engine/windows.cpp
  measure/arenas.cpp
  measure/measurer.cpp
  measure/pattern.cpp
  measure/rig.cpp
  measure/sampler.cpp
  measure/stopwatch.cpp
  measure/survey.cpp
  measure/transfer_measurer.cpp
  measure/walker.cpp
  measure/watchdog.cpp
  measure/workers.cpp
  plan/engine_choice.cpp
  plan/grid.cpp
  plan/kernel_choice.cpp
  plan/layout.cpp
  plan/matrix_plan.cpp
  plan/memory_choice.cpp
  plan/planning.cpp
  plan/seating.cpp
  plan/sweep_plan.cpp
  plan/warnings.cpp
  results/console.cpp
  results/csv.cpp
  results/earlier_results.cpp
  results/json.cpp
  results/matrix_findings.cpp
  results/matrix_view.cpp
  results/offload_payoff.cpp
  results/output_folder.cpp
  results/record.cpp
  results/record_reader.cpp
  results/reporter.cpp
  results/result.cpp
  results/sweep_summary.cpp
  results/sweep_view.cpp
  results/topology_text.cpp
  results/view.cpp)
target_include_directories(xferbench_perftest PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(xferbench_perftest
  PUBLIC xferbench_kernels xferbench_utils MPI::MPI_CXX nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE CLI11::CLI11)

set_target_properties(xferbench_perftest PROPERTIES UNITY_BUILD ${XFERBENCH_UNITY} UNITY_BUILD_MODE GROUP)
get_target_property(sources xferbench_perftest SOURCES)
list(REMOVE_ITEM sources cli/parser.cpp doctor/pci_dump.cpp)  # each has a library to itself
foreach(source IN LISTS sources)
  get_filename_component(folder ${source} DIRECTORY)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()

# Only `doctor --lspci-dump` needs libpci, and conda-forge has none.
option(XFERBENCH_LIBPCI "Use libpci if it is found" ON)
if(XFERBENCH_LIBPCI)
  pkg_check_modules(libpci IMPORTED_TARGET libpci)
endif()
if(XFERBENCH_LIBPCI AND libpci_FOUND)
  target_link_libraries(xferbench_perftest PRIVATE PkgConfig::libpci)
  set_source_files_properties(doctor/pci_dump.cpp PROPERTIES COMPILE_DEFINITIONS XFERBENCH_HAS_LIBPCI=1)
endif()

add_executable(xferbench main.cpp)
target_link_libraries(xferbench PRIVATE xferbench_perftest)
