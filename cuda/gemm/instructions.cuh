/* The inline PTX of the main loop. Below, a lane's `group` is lane / 4 and its `member` is lane % 4. */
#pragma once

#include "common.cuh"

BC_DEVICE uint32_t shared_address(const float *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/* Starts a copy of WIDTH floats into shared memory, or of zeros unless `real`. `from` must be valid either way.
 * 16-byte copies bypass L1; single floats use it, because the rest of their sector is wanted next. Needs sm_80. */
template <int WIDTH> BC_DEVICE void copy_async(float *to, const float *from, bool real) {
    uint32_t bytes = real ? 4 * WIDTH : 0;
    size_t source = __cvta_generic_to_global(from);
    if constexpr (WIDTH == 4)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(source), "r"(bytes)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(shared_address(to)), "l"(source), "r"(bytes)
                     : "memory");
}

/* Makes one group of the copies that this thread has started since the last call, even if there are none. */
BC_DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits for all but this thread's newest PENDING groups. Other threads see the data only after a barrier. */
template <int PENDING> BC_DEVICE void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

/* Loads four matrices of 8 rows by 4 floats. Lane 8i + r passes row r of matrix i, and every lane gets element
 * (group, member) of each. The instruction speaks of 16-bit pairs, but a float is as good as a pair. */
BC_DEVICE Quad load_matrices(const float *row) {
    uint32_t bits[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                 : "r"(shared_address(row))
                 : "memory");
    return {{__uint_as_float(bits[0]), __uint_as_float(bits[1]), __uint_as_float(bits[2]), __uint_as_float(bits[3])}};
}

/* Tensor cores would cut the low bits off, which shrinks every product; rounding has no such bias. */
BC_DEVICE uint32_t round_to_tf32(float value) {
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

/* Eight rows of A, or eight columns of B, by eight values of k. A lane holds row or column `group`. */
struct Octet {
    uint32_t low, high; /* at k = member, and at k = member + 4 */
};

/* c[16][8] += a[16][8] b[8][8]. A lane holds columns 2 member and 2 member + 1 of c: in c[0] and c[1] for row `group`
 * of the upper octet of a, and in c[2] and c[3] for that of the lower one. Needs sm_80. */
BC_DEVICE void multiply_tf32(float (&c)[4], Octet upper, Octet lower, Octet b) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(upper.low), "r"(lower.low), "r"(upper.high), "r"(lower.high), "r"(b.low), "r"(b.high));
}
