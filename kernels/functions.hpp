#pragma once

#include "kernel.hpp"

// The functions behind the table. Each file is compiled for its own instruction set, so call one only
// through the table, which knows whether this CPU has it.
namespace xferbench::kernels {

using Copy = void(const Transfers&);
using Read = std::uint64_t(const Transfers&);
using Reduce = Reduction(const Elements&);

Copy copy_memcpy, copy_by_routine, copy_scalar, copy_staged, write_scalar;
Read read_scalar;
Reduce reduce_scalar;

using Operate = void(const Atomics&, AtomicTally&);
Operate atomic_baseline, atomic_lse;

Copy strided_scalar, strided_sse2, strided_avx2, strided_avx512, strided_neon;
Copy accumulate_scalar, accumulate_sse2, accumulate_avx2, accumulate_avx512, accumulate_neon;

Copy triad_scalar, triad_sse2, triad_sse2_nt, triad_avx2, triad_avx2_nt, triad_avx512, triad_avx512_nt;
Copy triad_avx2_nt_x4, triad_avx512_nt_x4, triad_neon, triad_neon_nt, triad_sve, triad_sve_zva;

Copy copy_movsb, write_movsb;
Copy copy_sse2, copy_sse2_nt, write_sse2, write_sse2_nt;
Copy copy_avx2, copy_avx2_nt, write_avx2, write_avx2_nt;
Copy copy_avx512, copy_avx512_nt, write_avx512, write_avx512_nt;
Copy copy_avx2_x4, write_avx2_x4, copy_avx2_nt_x4, copy_avx512_x4, write_avx512_x4, copy_avx512_nt_x4;
Read read_sse2, read_avx2, read_avx2_x4, read_avx512, read_avx512_x4;
Reduce reduce_sse2, reduce_avx2, reduce_avx512;

Copy copy_neon, copy_neon_nt, write_neon, write_neon_nt;
Copy copy_sve, copy_sve_nt, write_sve, write_sve_nt;
Copy copy_neon_x4, copy_neon_nt_x4, copy_neon_pf, copy_neon_zva, write_neon_x4, write_neon_zva;
Copy copy_sve_x4, copy_sve_nt_x4, copy_sve_pf, copy_sve_zva, write_sve_x4, write_sve_zva;
Read read_neon, read_neon_x4, read_sve;
Reduce reduce_neon, reduce_sve;

}  // namespace xferbench::kernels
