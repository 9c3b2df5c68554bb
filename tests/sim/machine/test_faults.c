/* Bugs planted in kernels, each beside its fix, and PTX that must be refused. */
#include "sim/machine/planted.h"

#define MMA                                                                                                            \
    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%r0,%r1,%r2,%r3}, {%t,%t,%t,%t}, {%t,%t}, {%t,%t,%t,%t};"
#define LDMATRIX "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];"

enum { ADDRESS = BC_SIM_ILLEGAL_ADDRESS, MISALIGNED = BC_SIM_MISALIGNED_ADDRESS };
enum { INSTRUCTION = BC_SIM_ILLEGAL_INSTRUCTION, FAILED = BC_SIM_LAUNCH_FAILED };

static const bc_planted_bug planted[] = {
    {"st.global.u32 [%mine+?], 1;", "8", "4", ADDRESS,
     .message = "thread (63, 0, 0), PTX line 5 `st.global.u32 [%mine+8], 1`: illegal write of 4 bytes at global"},
    {"ld.global.u8 %r0, [%data+?];", "260", "259", ADDRESS, .message = "0 bytes past the end of the allocation of 260"},
    {"ld.global.u32 %r0, [%mine+?];", "-4", "0", ADDRESS, .message = "4 bytes before the allocation"},
    {"ld.global.v2.u32 {%r0, %r1}, [%data+?];", "256", "248", ADDRESS, .message = "256 bytes into the allocation"},
    {"ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%data+?];", "8", "16", MISALIGNED, .message = "misaligned read of 16"},
    {"setp.eq.u32 %p0, %t, 9; selp.b64 %d0, ?, 0, %p0; add.u64 %d0, %d0, %mine; ld.u32 %r0, [%d0];", "0x100000000", "0",
     ADDRESS, .message = "thread (9, 0, 0)"},
    {"and.b64 %d0, %mine, ?; ld.global.u32 %r0, [%d0];", "0xFFFFFFFF", "-1", ADDRESS, .message = "near no allocation"},
    {"atom.add.u32 %r0, [%mine+?], 1;", "2", "4", MISALIGNED, .message = "misaligned write"},
    {".shared .b8 next[64]; st.shared.u8 [tile], 0; st.shared.u8 [next], 0; st.shared.u8 [tile+?], 0;", "1024", "1023",
     ADDRESS, .message = "past the end of tile of 1024 bytes"},
    {"ld.shared.u32 %r0, [dynamic+?];", "64", "60", ADDRESS, .message = "past the end of dynamic of 64 bytes"},
    {"mov.u64 %d0, tile; cvta.shared.u64 %d0, %d0; ld?.u32 %r0, [%d0];", ".global", "", ADDRESS, .message = "global"},
    {".local .align 4 .b8 stack[8]; st.local.u32 [stack+?], 0;", "8", "4", ADDRESS, .message = "past the end of stack"},
    {"mov.u64 %d0, buffer; ld.param.u32 %r0, [%d0+?];", "8", "4", ADDRESS, .message = "past the end of buffer"},
    {"mov.u64 %d0, buffer; cvta.param.u64 %d0, %d0; ?;", "st.u32 [%d0], 0", "ld.u32 %r0, [%d0]", ADDRESS,
     .message = "illegal write of 4 bytes at parameter"},
    {"cp.async.cg.shared.global [tile+?], [%data], 16;", "1024", "1008", ADDRESS,
     .message = "write of 16 bytes at shared"},
    {"cp.async.cg.shared.global [tile], [%data+?], 16;", "4", "16", MISALIGNED,
     .message = "read of 16 bytes at global"},
    {"cp.async.cg.shared.global [tile], [%data+256], 16, ?;", "8", "4", ADDRESS, .message = "read of 8 bytes"},
    {"cp.async.cg.shared.global [tile], [%data+4096], 16, ?;", "16", "0", ADDRESS, .message = "illegal read"},
    {"cp.async.ca.shared.global [tile], [%data], 4, ?;", "8", "4", INSTRUCTION, .message = "cannot read 8"},
    {"cp.async.?.shared.global [tile], [%data], 8;", "cg", "ca", INSTRUCTION, .message = "copies 16 bytes"},
    {"mov.u32 %r1, tile+?;" LDMATRIX, "8", "16", MISALIGNED, .message = "misaligned read of 16"},
    {"mad.lo.u32 %r1, %laneid, ?, tile;" LDMATRIX, "64", "32", ADDRESS, .message = "thread (16, 0, 0)",
     .arch = "sm_75"},
    {"setp.ge.u32 %p0, %t, ?; @%p0 exit; mov.u32 %r1, tile;" LDMATRIX, "48", "32", INSTRUCTION,
     .message = "lanes 0xffff0000 are missing"},
    {"setp.ge.u32 %p0, %t, ?; @%p0 bra skip;" MMA "skip: bar.sync 0;", "31", "32", INSTRUCTION,
     .message = "lanes 0x80000000 are missing"},
    {"setp.lt.u32 %p0, %t, ?; @%p0 bra other; bar.sync 0; exit; other: bar.sync 0;", "32", "64", FAILED,
     .message = "divergent barrier: warp 0"},
    {"setp.lt.u32 %p0, %t, ?; @%p0 bar.sync 0; bar.sync 0;", "5", "64", FAILED, .message = "divergent barrier: lanes"},
    {"setp.lt.u32 %p0, %t, ?; @%p0 bar.sync 0;", "32", "64", FAILED, .message = "thread (32, 0, 0) has a false guard"},
    {"setp.lt.u32 %p0, %t, 40; ? bar.sync 0;", "@%p0", "@!%p0 exit; @%p0", FAILED, .message = "divergent barrier"},
    {"setp.ge.u32 %p0, %t, 32; @%p0 bra ?; barrier.sync 0; past: st.u32 [%mine], 1; end:", "past", "end", FAILED,
     .message = "divergent barrier"},
    {"bar.sync 1, ?;", "96", "64", FAILED, .message = "deadlock"},
    {"setp.lt.u32 %p0, %laneid, 16; @%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, ?; bar.sync 0;", "-1", "0xFFFF", FAILED,
     .message = "deadlock: lanes 0xffff0000 never arrive"},
    {"vote.sync.any.pred %p0, 1, ?;", "-2", "-1", INSTRUCTION, .message = "lane 0 is not in its own mask"},
    {"setp.ge.u32 %p0, %t, ?; @%p0 bra past; bar.sync 0; past: st.u32 [%mine], 1;", "40", "64", FAILED,
     .message = "divergent barrier: lanes 0xffffff00 of warp 1 never come here"},
    {"setp.ge.u32 %p0, %t, 40; @%p0 bra ?; bar.sync 0; past: st.u32 [%mine], 1; end:", "past", "end", FAILED,
     .message = "thread (40, 0, 0) goes on to PTX line 5 `st.u32 [%mine], 1`"},
    {"setp.ge.u32 %p0, %laneid, 16; @%p0 bra past; shfl.sync.bfly.b32 %r0, %t, 1, 31, ?; past: st.u32 [%mine], 1;",
     "-1", "0xFFFF", FAILED, .message = "lanes of the mask are missing: lanes 0xffff0000"},
    {"setp.lt.u32 %p0, %laneid, 16; selp.b32 %r0, -1, ?, %p0; bar.warp.sync %r0;", "-2", "-1", FAILED,
     .message = "waits with another mask"},
    {"setp.lt.u32 %p0, %t, 5; @%p0 bra other; ? 0; exit; other: barrier.sync 0;", "bar.sync", "barrier.sync", FAILED,
     .message = "divergent barrier"},
    {"shr.u32 %r0, %t, ?; bar.sync %r0;", "5", "6", FAILED, .message = "warp 1 waits at another barrier"},
    {"bar.sync ?;", "16", "15", INSTRUCTION, .message = "barriers go from 0 to 15"},
    {"bar.sync 1, ?;", "48", "32", INSTRUCTION, .message = "count whole warps"},
    {"bar.arrive 1, 96; bar.arrive ?, 96;", "1", "2", FAILED, .message = "arrives a second time"},
    {".local .u32 cell; st.local.u32 [cell], 0; mov.u64 %d0, cell; cvta.local.u64 %d0, %d0; red.add.u32 [?], 1;", "%d0",
     "%data", BC_SIM_INVALID_ADDRESS_SPACE, .message = "this one is local"},
    {"table: .branchtargets a, a; brx.idx ?, table; a:", "2", "1", INSTRUCTION, .message = "target 2 of 2"},
    {"setp.eq.u32 %p0, %t, ?; @%p0 trap;", "63", "64", FAILED, .message = "trapped"},
};

static void each_bug_faults_and_its_fix_runs(void **state) {
    (void)state;
    bc_check_planted(planted, BC_COUNT(planted), (bc_rig_shape){1, 64, 64}, 260);
}

static void the_first_faulty_block_is_reported_and_sticks(void **state) {
    (void)state;
    uint32_t words[32 * 70] = {0};
    for (int threads = 1; threads <= 4; threads++) {
        bc_rig_open(NULL, NULL);
        assert_string_equal(cuSimLastError(), "");
        cuSimSetThreads(threads);
        assert_cuda_fails(bc_rig_run("st.u32 [%mine], 0;", (bc_rig_shape){.blocks = 500}, words, sizeof words), ADDRESS,
                          "kernel probe, block (70, 0, 0), thread (0, 0, 0)");
        CUdeviceptr address;
        assert_cuda_fails(cuMemAlloc_v2(&address, 4), ADDRESS, "block (70, 0, 0)");
        assert_cuda_fails(cuCtxSynchronize(), ADDRESS, "block (70, 0, 0)");
    }
}

static void freed_memory_stays_out_of_reach(void **state) {
    (void)state;
    bc_rig_open(NULL, NULL);
    const char *follow = "ld.u64 %d0, [%data]; ld.u32 %r0, [%d0];";
    CUdeviceptr address;
    assert_cuda(cuMemAlloc_v2(&address, 8));
    assert_cuda(bc_rig_run(follow, (bc_rig_shape){0}, &address, sizeof address));
    assert_cuda(cuMemFree_v2(address));
    assert_cuda_fails(cuMemFree_v2(address), BC_SIM_INVALID_VALUE, "the freed allocation");
    assert_cuda_fails(bc_rig_run(follow, (bc_rig_shape){0}, &address, sizeof address), ADDRESS, "the freed allocation");
}

static void unknown_ptx_is_refused_by_name(void **state) {
    (void)state;
    static const char *const refused[][2] = {
        {"wgmma.fence.sync.aligned;", "PTX line 5: the simulator does not know the instruction `wgmma.fence"},
        {"add.oob.u32 %r0, %r1, %r2;", "the modifier `.oob` of `add.oob.u32`"},
        {"atom.min.f64 %r0, [%data], %r1;", "`atom.min.f64` with these types"},
        {"add.u32 %r0, %r1;", "`add.u32` with these types and operands"},
        {"add.u64 %d0, %d1, %r2;", "`add.u64` with these types and operands"},
        {"mov.u32 %tid.x, 0;", "`mov.u32` with these types and operands"},
        {"mov.u32 %r0, %pm0;", "the register `%pm0`"},
        {"mov.u32 %r32, 0;", "the register `%r32`"},
        {"ld.global.u32 %r0, [%r1];", "needs a 64-bit register"},
        {"{ inner: } bra inner;", "`inner` is not defined"},
        {"mov.u32 %r0, 12z;", "expected a number, not `12z`"},
        {".shared .b8 big[49153]; st.shared.u8 [big], 0;", "49153 bytes of static shared memory"},
        {"{", "the text ends"},
    };
    bc_rig_open(NULL, NULL);
    CUfunction function;
    for (int i = 0; i < BC_COUNT(refused); i++)
        assert_cuda_fails(bc_rig_load(refused[i][0], &function), BC_SIM_INVALID_PTX, refused[i][1]);
}

static void turing_lacks_the_instructions_of_ampere(void **state) {
    (void)state;
    static const char *const bodies[] = {MMA, "cp.async.commit_group;", "cvt.rna.tf32.f32 %r0, %r1;",
                                         "max.NaN.f32 %r0, %r1, %r2;"};
    CUfunction function;
    for (int i = 0; i < BC_COUNT(bodies); i++) {
        bc_rig_open("sm_80", NULL);
        assert_cuda(bc_rig_load(bodies[i], &function));
        bc_rig_open("sm_75", NULL);
        assert_cuda_fails(bc_rig_load(bodies[i], &function), BC_SIM_INVALID_PTX, "needs sm_80");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bug_faults_and_its_fix_runs),
        cmocka_unit_test(the_first_faulty_block_is_reported_and_sticks),
        cmocka_unit_test(freed_memory_stays_out_of_reach),
        cmocka_unit_test(unknown_ptx_is_refused_by_name),
        cmocka_unit_test(turing_lacks_the_instructions_of_ampere),
    };
    return cmocka_run_group_tests(tests, NULL, bc_rig_close);
}
