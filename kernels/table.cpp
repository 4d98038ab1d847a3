#include <sys/auxv.h>

#include <vector>

#include "functions.hpp"
#include "kernel.hpp"
#include "tuned.hpp"

namespace xferbench {
namespace {

using namespace kernels;

// The loops that this CPU can run; the rest stay null.
struct Runnable {
  Loops movsb, sse2, sse2_nt, avx2, avx2_nt, avx2_x4, avx2_nt_x4, avx512, avx512_nt, avx512_x4, avx512_nt_x4;
  Loops neon, neon_nt, neon_x4, neon_nt_x4, neon_pf, neon_zva, sve, sve_nt, sve_x4, sve_nt_x4, sve_pf,
      sve_zva;
  AtomicFunction atomic = atomic_baseline;
};

Runnable detect_runnable() {
  Runnable runnable{};
#if defined(__x86_64__)
  runnable.movsb = {copy_movsb, write_movsb};
  runnable.sse2 = {copy_sse2,    write_sse2,      read_sse2, reduce_sse2,
                   strided_sse2, accumulate_sse2, nullptr,   triad_sse2};
  runnable.sse2_nt = {.copy = copy_sse2_nt, .write = write_sse2_nt, .triad = triad_sse2_nt};
  if (__builtin_cpu_supports("avx2")) {
    runnable.avx2 = {copy_avx2,    write_avx2,      read_avx2, reduce_avx2,
                     strided_avx2, accumulate_avx2, nullptr,   triad_avx2};
    runnable.avx2_nt = {.copy = copy_avx2_nt, .write = write_avx2_nt, .triad = triad_avx2_nt};
    runnable.avx2_x4 = {copy_avx2_x4, write_avx2_x4, read_avx2_x4};
    runnable.avx2_nt_x4 = {.copy = copy_avx2_nt_x4, .triad = triad_avx2_nt_x4};
  }
  if (__builtin_cpu_supports("avx512f")) {
    runnable.avx512 = {copy_avx512,    write_avx512,      read_avx512, reduce_avx512,
                       strided_avx512, accumulate_avx512, nullptr,     triad_avx512};
    runnable.avx512_nt = {.copy = copy_avx512_nt, .write = write_avx512_nt, .triad = triad_avx512_nt};
    runnable.avx512_x4 = {copy_avx512_x4, write_avx512_x4, read_avx512_x4};
    runnable.avx512_nt_x4 = {.copy = copy_avx512_nt_x4, .triad = triad_avx512_nt_x4};
  }
#elif defined(__aarch64__)
  runnable.neon = {copy_neon,    write_neon,      read_neon, reduce_neon,
                   strided_neon, accumulate_neon, nullptr,   triad_neon};
  runnable.neon_nt = {.copy = copy_neon_nt, .write = write_neon_nt, .triad = triad_neon_nt};
  runnable.neon_x4 = {copy_neon_x4, write_neon_x4, read_neon_x4};
  runnable.neon_nt_x4 = {copy_neon_nt_x4};
  runnable.neon_pf = {copy_neon_pf};
  const bool may_zero = own_zeroed_block_bytes() != 0;
  if (may_zero) runnable.neon_zva = {copy_neon_zva, write_neon_zva};
  if ((getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0) runnable.atomic = atomic_lse;
  if ((getauxval(AT_HWCAP) & HWCAP_SVE) != 0) {
    runnable.sve = {
        .copy = copy_sve, .write = write_sve, .read = read_sve, .reduce = reduce_sve, .triad = triad_sve};
    runnable.sve_nt = {copy_sve_nt, write_sve_nt};
    runnable.sve_x4 = {copy_sve_x4, write_sve_x4};
    runnable.sve_nt_x4 = {copy_sve_nt_x4};
    runnable.sve_pf = {copy_sve_pf};
    if (may_zero) runnable.sve_zva = {.copy = copy_sve_zva, .write = write_sve_zva, .triad = triad_sve_zva};
  }
#endif
  return runnable;
}

std::vector<Kernel> make_table() {
  const Runnable cpu = detect_runnable();
  return {
      {"memcpy", "one call of the C library's memcpy per transfer", {copy_memcpy}},
      {"scalar",
       "one element of the data type per load and store",
       {copy_scalar, write_scalar, read_scalar, reduce_scalar, strided_scalar, accumulate_scalar, cpu.atomic,
        triad_scalar},
       "",
       1,
       DependsOn::datatype},
      {"staged", "through a per-core buffer of --ub-size", {copy_staged}, "", 1, DependsOn::ub_size},
      {"movsb", "rep movsb, or rep stosb for write", cpu.movsb, "x86-64"},
      {"sse2", "16-byte vectors", cpu.sse2, "x86-64"},
      {"sse2_nt", "16-byte vectors, non-temporal stores", cpu.sse2_nt, "x86-64", 16, DependsOn::nothing,
       true},
      {"avx2", "32-byte vectors", cpu.avx2, "AVX2", 32},
      {"avx2_nt", "32-byte vectors, non-temporal stores", cpu.avx2_nt, "AVX2", 32, DependsOn::nothing, true},
      {"avx2_x4", "avx2 on four interleaved parts of a transfer", cpu.avx2_x4, "AVX2",
       smallest_interleaved_bytes},
      {"avx2_nt_x4", "avx2_nt on four interleaved parts, with prefetching", cpu.avx2_nt_x4, "AVX2",
       smallest_interleaved_bytes, DependsOn::nothing, true},
      {"avx512", "64-byte vectors", cpu.avx512, "AVX-512F", 64},
      {"avx512_nt", "64-byte vectors, non-temporal stores", cpu.avx512_nt, "AVX-512F", 64, DependsOn::nothing,
       true},
      {"avx512_x4", "avx512 on four interleaved parts of a transfer", cpu.avx512_x4, "AVX-512F",
       smallest_interleaved_bytes},
      {"avx512_nt_x4", "avx512_nt on four interleaved parts, with prefetching", cpu.avx512_nt_x4, "AVX-512F",
       smallest_interleaved_bytes, DependsOn::nothing, true},
      {"neon", "pairs of 16-byte vectors", cpu.neon, "AArch64"},
      {"neon_nt", "pairs of 16-byte vectors, non-temporal stores", cpu.neon_nt, "AArch64", 32},
      {"neon_x4", "neon on four interleaved parts of a transfer", cpu.neon_x4, "AArch64",
       smallest_interleaved_bytes},
      {"neon_nt_x4", "neon_nt on four interleaved parts", cpu.neon_nt_x4, "AArch64",
       smallest_interleaved_bytes},
      {"neon_pf", "neon, prefetching source and destination", cpu.neon_pf, "AArch64",
       2 * smallest_interleaved_bytes},
      {"neon_zva", "neon, zeroing the destination's lines ahead so that they are not fetched", cpu.neon_zva,
       "AArch64 or leave to use dc zva", smallest_interleaved_bytes},
      {"sve", "scalable vectors", cpu.sve, "SVE"},
      {"sve_nt", "scalable vectors, non-temporal stores", cpu.sve_nt, "SVE"},
      {"sve_x4", "sve on four interleaved parts of a transfer", cpu.sve_x4, "SVE",
       smallest_interleaved_bytes},
      {"sve_nt_x4", "sve_nt on four interleaved parts", cpu.sve_nt_x4, "SVE", smallest_interleaved_bytes},
      {"sve_pf", "sve, prefetching source and destination", cpu.sve_pf, "SVE",
       2 * smallest_interleaved_bytes},
      {"sve_zva", "sve, zeroing the destination's lines ahead so that they are not fetched", cpu.sve_zva,
       "SVE or leave to use dc zva", smallest_interleaved_bytes},
  };
}

}  // namespace

std::span<const Kernel> builtin_kernels() {
  static const std::vector<Kernel> table = make_table();
  return table;
}

std::span<const Kernel> gpu_kernels() {
  static const std::vector<Kernel> table{
      {.name = "wide",
       .summary = "16-byte loads and stores through L2, four in flight in each thread",
       .on_gpu = OnGpu::wide},
      {.name = "wide_nt", .summary = "the same, with stores that L2 evicts first", .on_gpu = OnGpu::wide_nt},
      {.name = "staged",
       .summary = "through --ub-size of shared memory",
       .depends_on = DependsOn::ub_size,
       .on_gpu = OnGpu::staged}};
  return table;
}

Loops loops_around(CopyRoutine routine) {
  return {.copy = copy_by_routine, .routine = routine};
}

std::string_view atomic_instructions() {
#if defined(__x86_64__)
  return "lock";
#else
  return detect_runnable().atomic == atomic_baseline ? "ll/sc" : "lse";
#endif
}

}  // namespace xferbench
