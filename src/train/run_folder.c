#include "train/run_folder.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"

static bc_status claim_wanted(bc_run_folder *folder, const char *wanted, bc_error *err) {
    static const char *const files[] = {BC_RUN_CONFIG, BC_RUN_WEIGHTS, BC_RUN_METRICS};
    for (int i = 0; i < BC_COUNT(files); i++) {
        const char *path = bc_path_join(&folder->pool, wanted, files[i]);
        if (!path)
            return bc_fail_memory(err);
        if (bc_path_exists(path))
            return bc_fail(err, BC_ERR_INPUT,
                           "%s already holds a %s, and a run is never overwritten; choose another --out, or delete it",
                           wanted, files[i]);
    }
    folder->path = bc_pool_format(&folder->pool, "%s", wanted);
    bool created = false;
    return folder->path ? bc_folder_create(wanted, &created, err) : bc_fail_memory(err);
}

static bc_status claim_next_free(bc_run_folder *folder, const char *config_path, bc_error *err) {
    const char *name = bc_path_name(config_path), *extension = strrchr(name, '.');
    int length = (int)(extension && extension != name ? (size_t)(extension - name) : strlen(name));
    bool created = false;
    for (int number = 1; !created; number++) {
        folder->path = number == 1 ? bc_pool_format(&folder->pool, "runs/%.*s", length, name)
                                   : bc_pool_format(&folder->pool, "runs/%.*s-%d", length, name, number);
        if (!folder->path)
            return bc_fail_memory(err);
        if (!bc_path_exists(folder->path))
            BC_TRY(bc_folder_create(folder->path, &created, err));
    }
    return BC_OK;
}

bc_status bc_run_folder_create(bc_run_folder *folder, const char *wanted, const bc_definition *definition,
                               bc_error *err) {
    BC_TRY(wanted ? claim_wanted(folder, wanted, err)
                  : claim_next_free(folder, definition->document.root->place.origin, err));
    const char *config_path = bc_path_join(&folder->pool, folder->path, BC_RUN_CONFIG);
    folder->weights_path = bc_path_join(&folder->pool, folder->path, BC_RUN_WEIGHTS);
    folder->metrics_path = bc_path_join(&folder->pool, folder->path, BC_RUN_METRICS);
    if (!config_path || !folder->weights_path || !folder->metrics_path)
        return bc_fail_memory(err);
    bc_buffer_format(&folder->metrics, "epoch,loss,accuracy,val_loss,val_accuracy,learning_rate,seconds\n");
    return bc_document_save(&definition->document, config_path, err);
}

void bc_run_folder_close(bc_run_folder *folder) {
    bc_pool_free(&folder->pool);
    bc_buffer_free(&folder->metrics);
}

bc_status bc_run_folder_add_epoch(bc_run_folder *folder, const bc_epoch_result *epoch, bc_error *err) {
    bool validated = epoch->validation.samples > 0;
    const double cells[] = {
        epoch->train.loss,
        epoch->train.accuracy,
        validated ? epoch->validation.loss : NAN,
        validated ? epoch->validation.accuracy : NAN,
        epoch->learning_rate,
        round(epoch->seconds * 1000) / 1000,
    };
    bc_buffer *text = &folder->metrics;
    bc_buffer_format(text, "%" PRId64, epoch->train.epoch);
    for (int i = 0; i < BC_COUNT(cells); i++)
        bc_buffer_format(text, ",%s", isnan(cells[i]) ? "" : bc_real_text(cells[i], 9).text);
    bc_buffer_format(text, "\n");
    return text->failed ? bc_fail_memory(err) : bc_file_write(folder->metrics_path, text->data, text->length, err);
}
