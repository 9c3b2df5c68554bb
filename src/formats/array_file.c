#include "formats/array_file.h"

#include <string.h>

#include "formats/cifar.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/signature.h"

/* Cuts `:NAME` off `location` and returns NAME, or NULL if all of it is a path. Paths and names may hold colons. */
static const char *split_name(char *location) {
    if (bc_path_exists(location))
        return NULL;
    for (char *colon = location + strlen(location); colon > location; colon--) {
        if (*colon != ':')
            continue;
        *colon = '\0';
        if (bc_ends_with(location, ".npz") || (bc_path_exists(location) && !bc_path_is_folder(location)))
            return colon + 1;
        *colon = ':';
    }
    return NULL;
}

static bc_status fail_unknown(const bc_stream_source *source, const bc_preview *preview, bc_error *err) {
    const char *name = source->name;
    bc_signature signature = bc_signature_of(preview->bytes, preview->size);
    const char *failed_download = bc_signature_failed_download(signature);
    if (failed_download)
        return bc_fail(err, BC_ERR_INPUT, "%s: %s", name, failed_download);
    if (signature == BC_SIGNATURE_PICKLE)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: this is a Python pickle, " BC_PICKLE_REFUSAL
                       "python -c \"import gzip, numpy, pickle; numpy.save('out.npy', pickle.load(%sopen('%s', 'rb'), "
                       "encoding='latin1'))\" (from a tuple or a dictionary, save each array by itself)",
                       name, source->kind == BC_STREAM_GZIP ? "gzip." : "", name);
    if (signature == BC_SIGNATURE_HDF5)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: this is an HDF5 file; convert each array: np.save('out.npy', h5py.File('%s')[NAME])", name,
                       name);
    if (signature == BC_SIGNATURE_PICTURE)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: this is a picture, not an array; give its folder, as FOLDER or {x: FOLDER, y: FOLDER}",
                       name);
    int classes = source->kind == BC_STREAM_PLAIN ? bc_cifar_classes_by_size(source->size) : 0;
    if (classes)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: this is no .npy, .npz or IDX file, but its size fits CIFAR-%d's binary format; if it is "
                       "that, write {cifar%d: %s}",
                       name, classes, classes, name);
    return bc_fail(err, BC_ERR_INPUT,
                   "%s: this is no .npy, .npz or IDX file (it starts with the bytes %02x %02x %02x %02x); unpack it "
                   "if it is an archive, or else save the array with np.save",
                   name, preview->bytes[0], preview->bytes[1], preview->bytes[2], preview->bytes[3]);
}

static bc_status read_array(bc_stream_source source, bc_array *array, bc_error *err) {
    bc_stream *stream = NULL;
    source.name = array->name;
    BC_TRY(bc_stream_open(source, &stream, err));
    const bc_preview *preview = bc_stream_preview(stream);
    bc_status status;
    if (bc_npy_recognize(preview))
        status = bc_npy_read(stream, array, err);
    else if (bc_idx_recognize(preview))
        status = bc_idx_read(stream, array, err);
    else
        status = fail_unknown(&source, preview, err);
    bc_stream_close(stream);
    return status;
}

static bc_status open_file(const char *path, const char *member_name, bc_array *array, bc_error *err) {
    BC_TRY(bc_file_map(path, &array->mapping, err));
    bc_signature signature = bc_signature_of(array->mapping.bytes, array->mapping.size);
    bc_stream_source source = {
        .kind = signature == BC_SIGNATURE_GZIP ? BC_STREAM_GZIP : BC_STREAM_PLAIN,
        .bytes = array->mapping.bytes,
        .size = array->mapping.size,
    };
    if (signature == BC_SIGNATURE_ZIP)
        BC_TRY(bc_npz_find(path, array->mapping, member_name, &source, err));
    BC_TRY(read_array(source, array, err));
    if (member_name && signature != BC_SIGNATURE_ZIP)
        return bc_fail(err, BC_ERR_INPUT, "%s: this is one array, not an .npz archive; leave out ':%s'", path,
                       member_name);
    if (array->inflated)
        bc_file_unmap(&array->mapping);
    return BC_OK;
}

bc_status bc_array_file_open(const char *location, bc_array *array, bc_error *err) {
    *array = (bc_array){.name = location};
    bc_pool pool = {0};
    char *path = bc_pool_format(&pool, "%s", location);
    if (!path)
        return bc_fail_memory(err);
    const char *member_name = split_name(path);
    bc_status status = open_file(path, member_name, array, err);
    if (status != BC_OK)
        bc_array_close(array);
    bc_pool_free(&pool);
    return status;
}
