#include "sim/isa/opcode.h"

#include "base/processor.h"
#include "base/system.h"

#include <string.h>

bool bc_sim_has_modifier(const bc_sim_instruction *op, const char *modifier) {
    size_t length = strlen(modifier);
    for (const char *c = op->opcode; *c > ' ' && *c != ';'; c++)
        if (*c == '.' && strncmp(c + 1, modifier, length) == 0 && strchr(".; \t\r\n{[%", c[1 + length]))
            return true;
    return false;
}

/* One build of the files that are compiled for each vector instruction set. */
typedef struct {
    const bc_sim_opcode *integer_shortcuts, *float_shortcuts, *const *memory, *const *tensor;
} simd_build;

#define DECLARE_BUILD(simd)                                                                                            \
    extern const bc_sim_opcode bc_sim_integer_shortcuts_##simd[], bc_sim_float_shortcuts_##simd[];                     \
    extern const bc_sim_opcode *const bc_sim_simd_tables_##simd[], *const bc_sim_tensor_tables_##simd[];               \
    static const simd_build simd = {bc_sim_integer_shortcuts_##simd, bc_sim_float_shortcuts_##simd,                    \
                                    bc_sim_simd_tables_##simd, bc_sim_tensor_tables_##simd}

DECLARE_BUILD(portable);
#ifdef __x86_64__
DECLARE_BUILD(avx2);
DECLARE_BUILD(avx512);
#endif

typedef enum { OFF, PORTABLE, AVX2, AVX512, LEVELS } simd_level;

static const simd_build *best_build(simd_level ceiling) {
#ifdef __x86_64__
    if (ceiling >= AVX512 && bc_processor_has_avx512())
        return &avx512;
    if (ceiling >= AVX2 && bc_processor_has_avx2())
        return &avx2;
#endif
    (void)ceiling;
    return &portable;
}

bool bc_sim_isa_choose(bc_sim_isa *isa, bc_sim_fault *fault) {
    static const char *const names[LEVELS] = {"off", "portable", "avx2", "avx512"};
    static const bc_sim_opcode *const general[] = {bc_sim_integer_opcodes,
                                                   bc_sim_bit_opcodes,
                                                   bc_sim_float_opcodes,
                                                   bc_sim_move_opcodes,
                                                   bc_sim_convert_opcodes,
                                                   bc_sim_compare_opcodes,
                                                   bc_sim_carry_opcodes,
                                                   bc_sim_video_opcodes,
                                                   bc_sim_special_opcodes,
                                                   bc_sim_runtime_opcodes,
                                                   NULL};
    const char *wanted = bc_environment("BARECUDA_SIM_SIMD");
    simd_level ceiling = wanted ? OFF : AVX512;
    while (wanted && ceiling < LEVELS && strcmp(wanted, names[ceiling]) != 0)
        ceiling++;
    if (ceiling == LEVELS)
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE, "BARECUDA_SIM_SIMD is '%s'; use off, portable, avx2 or avx512",
                           wanted);
    const simd_build *build = best_build(ceiling);
    const bc_sim_opcode *const shortcuts[] = {ceiling == OFF ? NULL : build->integer_shortcuts, build->float_shortcuts,
                                              NULL};
    const bc_sim_opcode *const *lists[] = {shortcuts, build->memory, build->tensor, general, bc_sim_machine_tables};
    int count = 0;
    for (int i = 0; i < BC_COUNT(lists); i++)
        for (const bc_sim_opcode *const *table = lists[i]; *table; table++)
            isa->tables[count++] = *table;
    isa->tables[count] = NULL;
    return true;
}
