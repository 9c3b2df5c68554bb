/* Real data trained to a known accuracy. These need Debian's dataset-fashion-mnist. */
#include "cli/shell.h"

#include "base/file.h"

static bc_shell_result train_example(const char *name, const char *arguments) {
    if (!bc_path_exists("/usr/share/datasets/fashion-mnist"))
        skip();
    bc_shell_result result = bc_barecuda(0, "train \"$EXAMPLES/%s.yaml\" --json %s", name, arguments);
    print_message("%s", result.out);
    return result;
}

static bc_shell_result train(const char *arguments) {
    return train_example("fashion-mnist-full", arguments);
}

static void batch_norm_and_a_schedule_reach_93_percent(void **state) {
    (void)state;
    assert_true(bc_field(train_example("fashion-mnist-93", "--device cpu"), "val_accuracy") >= 0.93);
}

static void five_epochs_on_the_cpu_reach_89_percent(void **state) {
    (void)state;
    assert_true(bc_field(train("--device cpu --set train.epochs=5"), "val_accuracy") >= 0.89);
}

static void tensor_cores_follow_the_cpu_to_70_percent(void **state) {
    (void)state;
    bc_skip_without_kernels();
    double cpu_loss = bc_field(train("--device cpu --set train.max_steps=150"), "loss");
    bc_shell_result result = train("--device sim --set train.max_steps=150");
    assert_contains(result.out, "\"precision\": \"tf32\"");
    assert_true(bc_field(result, "val_accuracy") >= 0.70);
    assert_near(bc_field(result, "loss"), cpu_loss, 0.01 * cpu_loss);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batch_norm_and_a_schedule_reach_93_percent),
        cmocka_unit_test(five_epochs_on_the_cpu_reach_89_percent),
        cmocka_unit_test(tensor_cores_follow_the_cpu_to_70_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
