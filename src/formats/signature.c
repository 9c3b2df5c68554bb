#include "formats/signature.h"

#include <string.h>

bc_signature bc_signature_of(const uint8_t *bytes, size_t size) {
    static const struct {
        const char *opening;
        bc_signature signature;
    } known[] = {
        {"\x1f\x8b\x08", BC_SIGNATURE_GZIP},
        {"PK\x03\x04", BC_SIGNATURE_ZIP},
        {"PK\x05\x06", BC_SIGNATURE_ZIP}, /* one with no members */
        {"\x80\x02", BC_SIGNATURE_PICKLE},
        {"\x80\x03", BC_SIGNATURE_PICKLE},
        {"\x80\x04", BC_SIGNATURE_PICKLE},
        {"\x80\x05", BC_SIGNATURE_PICKLE},
        {"(dp", BC_SIGNATURE_PICKLE}, /* the text protocol: a dictionary, a list, an array */
        {"(lp", BC_SIGNATURE_PICKLE},
        {"cnumpy", BC_SIGNATURE_PICKLE},
        {"\x89HDF", BC_SIGNATURE_HDF5},
        {"\x89PNG", BC_SIGNATURE_PICTURE},
        {"\xff\xd8\xff", BC_SIGNATURE_PICTURE},
        {"<!DOCTYPE", BC_SIGNATURE_WEB_PAGE},
        {"<!doctype", BC_SIGNATURE_WEB_PAGE},
        {"<html", BC_SIGNATURE_WEB_PAGE},
        {"version https:", BC_SIGNATURE_LFS_POINTER},
    };
    for (int i = 0; i < BC_COUNT(known); i++) {
        size_t length = strlen(known[i].opening);
        if (size >= length && memcmp(bytes, known[i].opening, length) == 0)
            return known[i].signature;
    }
    return size == 0 ? BC_SIGNATURE_EMPTY : BC_SIGNATURE_UNKNOWN;
}

const char *bc_signature_failed_download(bc_signature signature) {
    switch (signature) {
    case BC_SIGNATURE_EMPTY:
        return "the file is empty; download, copy or save it again";
    case BC_SIGNATURE_WEB_PAGE:
        return "this is a web page, saved in the file's place; download the file itself";
    case BC_SIGNATURE_LFS_POINTER:
        return "this is a Git LFS pointer, not the file itself; run `git lfs pull`";
    default:
        return NULL;
    }
}
