#include "formats/cifar.h"

#include "formats/signature.h"

enum { SIDE = 32, CHANNELS = 3, PLANE = SIDE * SIDE };

static int64_t label_bytes(int classes) {
    return classes == 100 ? 2 : 1;
}

static int64_t record_bytes(int classes) {
    return label_bytes(classes) + CHANNELS * PLANE;
}

int bc_cifar_classes_by_size(size_t size) {
    return (int64_t)size % record_bytes(10) == 0 ? 10 : (int64_t)size % record_bytes(100) == 0 ? 100 : 0;
}

/* A real file starts with a label below 20, and none of these signatures does. */
static bc_status check_signature(const char *path, int classes, bc_mapping file, bc_error *err) {
    bc_signature signature = bc_signature_of(file.bytes, file.size);
    const char *failed_download = bc_signature_failed_download(signature);
    if (failed_download)
        return bc_fail(err, BC_ERR_INPUT, "%s: %s", path, failed_download);
    if (signature == BC_SIGNATURE_GZIP || signature == BC_SIGNATURE_ZIP)
        return bc_fail(err, BC_ERR_INPUT, "%s: this is a compressed archive; unpack it and name the .bin files in it",
                       path);
    if (signature == BC_SIGNATURE_PICKLE)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: this is CIFAR's Python version, a pickle, " BC_PICKLE_REFUSAL
                       "python -c \"import numpy, pickle; d = pickle.load(open('%s', 'rb'), encoding='latin1'); "
                       "numpy.column_stack([%s, d['data']]).astype('uint8').tofile('%s.bin')\"; or download the "
                       "binary version",
                       path, path, classes == 100 ? "d['coarse_labels'], d['fine_labels']" : "d['labels']", path);
    return BC_OK;
}

static bc_status check_size(const char *path, int classes, size_t size, bc_error *err) {
    int64_t record = record_bytes(classes);
    if ((int64_t)size % record == 0)
        return BC_OK;
    int other = bc_cifar_classes_by_size(size);
    if (other)
        return bc_fail(err, BC_ERR_INPUT, "%s: its size fits CIFAR-%d, not CIFAR-%d; write cifar%d for cifar%d", path,
                       other, classes, other, classes);
    return bc_fail(err, BC_ERR_INPUT,
                   "%s: the file is cut off, or is not CIFAR-%d's binary version: it should be whole records of %s "
                   "bytes, but has %s of them and %s bytes more; download or copy it again",
                   path, classes, bc_count_text(record).text, bc_count_text((int64_t)size / record).text,
                   bc_count_text((int64_t)size % record).text);
}

bc_status bc_cifar_open(const char *path, int classes, bc_array *images, bc_array *labels, bc_error *err) {
    bc_mapping file;
    BC_TRY(bc_file_map(path, &file, err));
    bc_status status = check_signature(path, classes, file, err);
    if (status == BC_OK)
        status = check_size(path, classes, file.size, err);
    if (status != BC_OK) {
        bc_file_unmap(&file);
        return status;
    }
    int64_t record = record_bytes(classes), count = (int64_t)file.size / record;
    *images = (bc_array){
        .name = path,
        .type.kind = BC_SCALAR_U8,
        .rank = 4,
        .dims = {count, SIDE, SIDE, CHANNELS},
        .strides = {record, SIDE, 1, PLANE},
        .data = file.bytes + label_bytes(classes),
        .mapping = file,
    };
    *labels = (bc_array){
        .name = path,
        .type.kind = BC_SCALAR_U8,
        .rank = 1,
        .dims = {count},
        .strides = {record},
        .data = images->data - 1,
    };
    return BC_OK;
}
