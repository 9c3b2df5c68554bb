/* ldmatrix, stmatrix and movmatrix. A register holds an 8x8 matrix of 16-bit elements: lane 4g + t has elements 2t and
 * 2t + 1 of row g, so that the register's slot is the matrix in row-major order. */
#include "sim/simd/locate.h"

enum { ROW_BYTES = 16 };

BC_SIM_INLINE void copy_rows(uint8_t *const *rows, bool transpose, uint32_t *restrict matrix) {
    if (!transpose) {
        for (int g = 0; g < 8; g++)
            memcpy(&matrix[4 * g], rows[g], ROW_BYTES);
        return;
    }
#ifdef __AVX2__
    __m256i pairs[4]; /* for each t, the words of the eight groups */
    for (int t = 0; t < 4; t++) {
        __m128i even = _mm_loadu_si128((const __m128i *)rows[2 * t]),
                odd = _mm_loadu_si128((const __m128i *)rows[2 * t + 1]);
        pairs[t] = _mm256_set_m128i(_mm_unpackhi_epi16(even, odd), _mm_unpacklo_epi16(even, odd));
    }
    for (int high = 0; high < 2; high++) {
        __m256i left = high ? _mm256_unpackhi_epi32(pairs[0], pairs[1]) : _mm256_unpacklo_epi32(pairs[0], pairs[1]);
        __m256i right = high ? _mm256_unpackhi_epi32(pairs[2], pairs[3]) : _mm256_unpacklo_epi32(pairs[2], pairs[3]);
        __m128i *groups = (__m128i *)matrix + 2 * high;
        _mm256_storeu2_m128i(groups + 4, groups, _mm256_unpacklo_epi64(left, right));
        _mm256_storeu2_m128i(groups + 5, groups + 1, _mm256_unpackhi_epi64(left, right));
    }
#else
    for (int row = 0; row < 8; row++)
        for (int column = 0; column < 8; column++)
            memcpy((uint8_t *)matrix + ROW_BYTES * column + 2 * row, rows[row] + 2 * column, 2);
#endif
}

static void copy_register(const uint32_t *from, bool transpose, uint32_t *restrict to) {
    uint8_t *rows[8];
    for (int g = 0; g < 8; g++)
        rows[g] = (uint8_t *)&from[4 * g];
    copy_rows(rows, transpose, to);
}

/* Lanes 8i to 8i + 7 give the addresses of the rows of matrix i. */
BC_SIM_INLINE bool locate_rows(bc_sim_warp *warp, const bc_sim_instruction *op, bool write, uint8_t **rows) {
    bc_sim_access access = {write ? 0 : op->count, op->offset, op->space, ROW_BYTES, ROW_BYTES, write};
    uint32_t used = BC_SIM_ALL_LANES >> (32 - 8 * op->count);
    if (op->space == BC_SIM_GENERIC)
        for (int lane = 0; lane < 8 * op->count; lane++)
            if (bc_sim_place_of(warp, op, &access, lane).space != BC_SIM_SHARED)
                return bc_sim_trap(warp, op, lane, BC_SIM_INVALID_ADDRESS_SPACE, "the row must be in shared memory");
    /* Turing checks the addresses that it does not use, too. */
    if (warp->block->kernel->arch <= 75)
        for (int lane = 8 * op->count; lane < BC_SIM_LANES; lane++)
            if (!bc_sim_check_lane(warp, op, &access, lane))
                return false;
    return bc_sim_locate(warp, op, access, used, warp->block->sink, rows);
}

static bool load_matrices(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)lanes;
    uint8_t *rows[BC_SIM_LANES];
    if (!locate_rows(warp, op, false, rows))
        return false;
    for (int i = 0; i < op->count; i++)
        copy_rows(&rows[8 * i], op->flags & BC_SIM_TRANSPOSE, bc_sim_output(warp, op, i));
    return true;
}

static bool store_matrices(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)lanes;
    uint8_t *rows[BC_SIM_LANES];
    if (!locate_rows(warp, op, true, rows))
        return false;
    for (int i = 0; i < op->count; i++) {
        bc_sim_slot matrix;
        copy_register(bc_sim_input(warp, op, 1 + i), op->flags & BC_SIM_TRANSPOSE, matrix);
        for (int g = 0; g < 8; g++)
            memcpy(rows[8 * i + g], &matrix[4 * g], ROW_BYTES); /* NOLINT(clang-analyzer-*): all were located */
    }
    return true;
}

static bool move_matrix(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_slot matrix;
    copy_register(bc_sim_input(warp, op, 1), true, matrix);
    bc_sim_commit(bc_sim_output(warp, op, 0), matrix, lanes);
    return true;
}

#define COPY(name, operands, options, handler, first_arch)                                                             \
    {                                                                                                                  \
        name ".sync.aligned.m8n8", BC_SIM_SET(U16), 0, operands, options, .run = (handler), .kind = BC_SIM_WHOLE_WARP, \
                                                                          .arch = (first_arch)                         \
    }

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_matrix_copy_opcodes)[] = {
    COPY("ldmatrix.x1", "Ua", "shared trans", load_matrices, 0),
    COPY("ldmatrix.x2", "2Ua", "shared trans", load_matrices, 0),
    COPY("ldmatrix.x4", "4Ua", "shared trans", load_matrices, 0),
    COPY("stmatrix.x1", "au", "shared trans", store_matrices, 90),
    COPY("stmatrix.x2", "a2u", "shared trans", store_matrices, 90),
    COPY("stmatrix.x4", "a4u", "shared trans", store_matrices, 90),
    COPY("movmatrix.trans", "Uu", "", move_matrix, 0),
    {0},
};
