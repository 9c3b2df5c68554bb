/* The configs in data/ run as they are. */
#include "cli/shell.h"

#include <stdio.h>

static const char *const small_examples[] = {"three-convs", "cifar-cnn", "two-filters"};

static double loss_after(const char *example, const char *device, int steps) {
    bc_shell_result result = bc_barecuda(0, "train \"$EXAMPLES/%s.yaml\" --device %s --json --set train.max_steps=%d",
                                         example, device, steps);
    return bc_field(result, "loss");
}

static void the_first_example_passes_80_percent(void **state) {
    (void)state;
    bc_shell_result result = bc_barecuda(0, "train \"$EXAMPLES/fashion-mnist.yaml\" --device cpu --json");
    assert_true(bc_field(result, "val_accuracy") > 0.8);
}

static void the_small_examples_learn_on_the_cpu(void **state) {
    (void)state;
    for (int i = 0; i < BC_COUNT(small_examples); i++) {
        double at_first = loss_after(small_examples[i], "cpu", 1);
        assert_true(loss_after(small_examples[i], "cpu", 200) < 0.6 * at_first);
    }
}

static void the_small_examples_follow_the_cpu_on_both_simulated_cards(void **state) {
    (void)state;
    bc_skip_without_kernels();
    for (int i = 0; i < BC_COUNT(small_examples); i++) {
        double want = loss_after(small_examples[i], "cpu", 3);
        assert_near(loss_after(small_examples[i], "sim", 3), want, 5e-3 * want); /* tf32 keeps 11 bits */
        assert_near(loss_after(small_examples[i], "sim:sm_75", 3), want, 1e-4 * want);
    }
}

static void every_product_of_a_narrow_step_runs_on_tensor_cores(void **state) {
    (void)state;
    bc_skip_without_kernels();
    const char *runs[][2] = {{"sm_86", "tf32"}, {"sm_86", "fp16"}, {"sm_86", "bf16"}, {"sm_75", "fp16"}};
    for (int i = 0; i < BC_COUNT(runs); i++) {
        char command[1024];
        snprintf(command, sizeof command,
                 "rm -f counts && BARECUDA_SIM_COUNTERS=json:counts \"$BARECUDA\" train \"$EXAMPLES/two-filters.yaml\" "
                 "--device sim:%s --set train.precision=%s --set train.max_steps=1 --set train.batch_size=2 >&2 && "
                 "grep -E 'bc_(forward|data_gradient|weight_gradient)_' counts >products && "
                 "! grep '\"tensor_instructions\": 0,' products && grep -c '_%s_' products",
                 runs[i][0], runs[i][1], runs[i][1]);
        assert_string_equal(bc_shell(0, command).out,
                            "5\n"); /* two layers, of which the first needs no data gradient */
    }
}

/* Calling every pixel background would be right on 64%. */
static void the_u_net_tells_clothing_from_shoes(void **state) {
    (void)state;
    assert_true(bc_field(bc_barecuda(0, "train \"$EXAMPLES/unet.yaml\" --device cpu --json"), "val_accuracy") > 0.95);
}

static void the_large_examples_take_a_step(void **state) {
    (void)state;
    const char *names[] = {"cifar-resnet9", "fine-tune", "mobilenet", "resnet18", "resnet50"};
    for (int i = 0; i < BC_COUNT(names); i++) {
        bc_shell_result result = bc_barecuda(0,
                                             "bench \"$EXAMPLES/%s.yaml\" --device cpu --json --steps 1 --set "
                                             "train.batch_size=2 --set 'model.input=[32, 32, 3]'",
                                             names[i]);
        assert_true(bc_field(result, "kernels_per_step") > 50);
    }
}

static void the_thread_count_changes_no_bit_and_the_seed_does(void **state) {
    (void)state;
    const char *runs[] = {"--out a --threads 1", "--out b --threads 3", "--out c --threads 1 --set train.seed=1"};
    for (int i = 0; i < BC_COUNT(runs); i++)
        bc_barecuda(0, "train \"$EXAMPLES/three-convs.yaml\" --device cpu --set train.epochs=2 %s", runs[i]);
    bc_shell(0, "cmp a/model.safetensors b/model.safetensors");
    bc_shell(1, "cmp a/model.safetensors c/model.safetensors");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_example_passes_80_percent),
        cmocka_unit_test(the_small_examples_learn_on_the_cpu),
        cmocka_unit_test(the_small_examples_follow_the_cpu_on_both_simulated_cards),
        cmocka_unit_test(every_product_of_a_narrow_step_runs_on_tensor_cores),
        cmocka_unit_test(the_u_net_tells_clothing_from_shoes),
        cmocka_unit_test(the_large_examples_take_a_step),
        cmocka_unit_test(the_thread_count_changes_no_bit_and_the_seed_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
