/* The forms of mma and of the matrix copies that CuTe describes, by the first architecture to have them. */
#pragma once

/* clang-format off */

/* X(architecture, CuTe's name, the formats of A, B and the sums) */
#define BC_MMA_ATOMS_75(X) \
    X(75, SM70_8x8x4_F16F16F16F16_TN,           F16,  F16,  F16) \
    X(75, SM70_8x8x4_F16F16F16F16_NT,           F16,  F16,  F16) \
    X(75, SM70_8x8x4_F32F16F16F32_NN,           F16,  F16,  F32) \
    X(75, SM70_8x8x4_F32F16F16F32_TT,           F16,  F16,  F32) \
    X(75, SM75_16x8x8_F32F16F16F32_TN,          F16,  F16,  F32) \
    X(75, SM75_8x8x16_S32S8S8S32_TN,            S8,   S8,   S32)

#define BC_MMA_ATOMS_80(X) \
    X(80, SM80_16x8x8_F16F16F16F16_TN,          F16,  F16,  F16) \
    X(80, SM80_16x8x16_F16F16F16F16_TN,         F16,  F16,  F16) \
    X(80, SM80_16x8x16_F32F16F16F32_TN,         F16,  F16,  F32) \
    X(80, SM80_16x8x8_F32BF16BF16F32_TN,        BF16, BF16, F32) \
    X(80, SM80_16x8x16_F32BF16BF16F32_TN,       BF16, BF16, F32) \
    X(80, SM80_16x8x4_F32TF32TF32F32_TN,        TF32, TF32, F32) \
    X(80, SM80_16x8x8_F32TF32TF32F32_TN,        TF32, TF32, F32) \
    X(80, SM80_8x8x4_F64F64F64F64_TN,           F64,  F64,  F64) \
    X(80, SM80_8x8x16_S32U8U8S32_TN,            U8,   U8,   S32) \
    X(80, SM80_16x8x16_S32S8U8S32_TN,           S8,   U8,   S32) \
    X(80, SM80_16x8x32_S32U8S8S32_TN_SATURATE,  U8,   S8,   S32)

#define BC_MMA_ATOMS_89(X) \
    X(89, SM89_16x8x32_F32E4M3E4M3F32_TN,       E4M3, E4M3, F32) \
    X(89, SM89_16x8x32_F32E5M2E4M3F32_TN,       E5M2, E4M3, F32)

#define BC_MMA_ATOMS_90(X) \
    X(90, SM90_16x8x4_F64F64F64F64_TN,          F64,  F64,  F64) \
    X(90, SM90_16x8x8_F64F64F64F64_TN,          F64,  F64,  F64) \
    X(90, SM90_16x8x16_F64F64F64F64_TN,         F64,  F64,  F64) \
    X(90, SM80_16x8x16_F32BF16BF16F32_TN,       BF16, BF16, F32) /* for Hopper's wider adder */

/* X(architecture, CuTe's name, the number of 8x8 matrices) */
#define BC_COPY_ATOMS_75(X) \
    X(75, SM75_U32x1_LDSM_N, 1) X(75, SM75_U32x2_LDSM_N, 2) X(75, SM75_U32x4_LDSM_N, 4) \
    X(75, SM75_U16x2_LDSM_T, 1) X(75, SM75_U16x4_LDSM_T, 2) X(75, SM75_U16x8_LDSM_T, 4)

#define BC_COPY_ATOMS_90(X) \
    X(90, SM90_U32x1_STSM_N, 1) X(90, SM90_U32x2_STSM_N, 2) X(90, SM90_U32x4_STSM_N, 4) \
    X(90, SM90_U16x2_STSM_T, 1) X(90, SM90_U16x4_STSM_T, 2) X(90, SM90_U16x8_STSM_T, 4)

/* clang-format on */
