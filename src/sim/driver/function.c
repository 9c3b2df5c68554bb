/* Modules, their kernels, and launches. */
#include "sim/driver/context.h"

#include "sim/driver/fatbin.h"
#include "sim/ptx/module.h"

#include <string.h>

/* CUfunction_attribute */
enum { MAX_THREADS = 0, STATIC_SHARED = 1, LOCAL_BYTES = 3, PTX_ARCH = 5, MAX_DYNAMIC_SHARED = 8, CARVEOUT = 9 };

static CUmodule load(bc_sim_call *call, const void *image) {
    bc_sim_context *context = call->context;
    const char *text;
    size_t size;
    if (!bc_sim_find_ptx(image, context->card.arch, &text, &size, &call->fault))
        return NULL;
    CUmodule loaded = bc_sim_create(call, BC_SIM_MODULE, sizeof *loaded);
    if (!loaded || bc_sim_module_load(&loaded->module, text, size, &context->card, &context->isa,
                                      &context->device.memory, &call->fault))
        return loaded;
    bc_sim_destroy(context, &loaded->object);
    return NULL;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_require(&call, module && image, "a pointer is NULL"))
        *module = load(&call, image);
    return bc_sim_leave(&call);
}

CUresult cuModuleUnload(CUmodule module) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_find(&call, BC_SIM_MODULE, module) &&
        bc_sim_wait_for_all(&call)) {
        bc_sim_retire_graphs(call.context, module->module.kernels, module->module.kernel_count * sizeof(bc_sim_kernel));
        bc_sim_destroy(call.context, &module->object);
    }
    return bc_sim_leave(&call);
}

static bc_sim_kernel *kernel_named(bc_sim_call *call, const bc_sim_module *module, const char *name) {
    for (size_t i = 0; i < module->kernel_count; i++)
        if (strcmp(module->kernels[i].name, name) == 0)
            return &module->kernels[i];
    bc_sim_fail(&call->fault, BC_SIM_NOT_FOUND, "the module has no kernel %s", name);
    return NULL;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_find(&call, BC_SIM_MODULE, module) &&
        bc_sim_require(&call, function && name, "a pointer is NULL"))
        *function = kernel_named(&call, &module->module, name);
    return bc_sim_leave(&call);
}

/* Enters a call that is about a kernel. NULL if it cannot. */
static bc_sim_kernel *enter_kernel(bc_sim_call *call, CUfunction function) {
    if (!bc_sim_enter(call, BC_SIM_NEEDS_HEALTH))
        return NULL;
    for (bc_sim_object *object = call->context->objects; object; object = object->next) {
        const bc_sim_module *module = object->kind == BC_SIM_MODULE ? &((CUmodule)object)->module : NULL;
        for (size_t i = 0; module && i < module->kernel_count; i++)
            if (&module->kernels[i] == function)
                return function;
    }
    bc_sim_fail(&call->fault, BC_SIM_INVALID_HANDLE, "the function is not in any loaded module");
    return NULL;
}

static uint32_t attribute_of(bc_sim_call *call, const bc_sim_kernel *kernel, int attribute) {
    switch (attribute) {
    case MAX_THREADS:
        return kernel->max_threads;
    case STATIC_SHARED:
        return kernel->layouts[BC_SIM_SHARED].bytes;
    case LOCAL_BYTES:
        return kernel->layouts[BC_SIM_LOCAL].bytes;
    case PTX_ARCH:
        return (uint32_t)kernel->arch;
    case MAX_DYNAMIC_SHARED:
        return kernel->max_dynamic_shared;
    default:
        bc_sim_fail(&call->fault, BC_SIM_NOT_SUPPORTED, "PTX does not tell function attribute %d", attribute);
        return 0;
    }
}

CUresult cuFuncGetAttribute(int *value, int attribute, CUfunction function) {
    bc_sim_call call;
    const bc_sim_kernel *kernel = enter_kernel(&call, function);
    if (kernel && bc_sim_require(&call, value, "the answer's pointer is NULL"))
        *value = (int)attribute_of(&call, kernel, attribute);
    return bc_sim_leave(&call);
}

static void opt_in(bc_sim_call *call, bc_sim_kernel *kernel, int bytes) {
    int ceiling = call->context->card.shared_per_block - (int)kernel->layouts[BC_SIM_SHARED].bytes;
    if (bytes >= 0 && bytes <= ceiling)
        kernel->max_dynamic_shared = (uint32_t)bytes;
    else
        bc_sim_fail(&call->fault, BC_SIM_INVALID_VALUE,
                    "kernel %s asks for %d bytes of dynamic shared memory; this card leaves it %d", kernel->name, bytes,
                    ceiling);
}

CUresult cuFuncSetAttribute(CUfunction function, int attribute, int value) {
    bc_sim_call call;
    bc_sim_kernel *kernel = enter_kernel(&call, function);
    if (kernel && attribute == MAX_DYNAMIC_SHARED)
        opt_in(&call, kernel, value);
    else if (kernel) /* the carveout is only a hint */
        bc_sim_require(&call, attribute == CARVEOUT && value >= -1 && value <= 100, "the attribute cannot be set so");
    return bc_sim_leave(&call);
}

/* The arguments are copied now, as the caller is free to change them on return. */
static void submit_launch(bc_sim_call *call, bc_sim_stream *stream, bc_sim_launch launch, void **arguments) {
    const bc_sim_layout *layout = &launch.kernel->layouts[BC_SIM_PARAM];
    for (size_t i = 0; i < layout->count; i++)
        if (!bc_sim_require(call, arguments && arguments[i], "a kernel's argument is missing"))
            return;
    launch.params = bc_sim_new(layout->bytes, 1, &call->fault);
    if (!launch.params)
        return;
    for (size_t i = 0; i < layout->count; i++)
        memcpy(launch.params + layout->variables[i].offset, arguments[i], layout->variables[i].size);
    bc_sim_submit(call, stream, (bc_sim_work){BC_SIM_KERNEL, .owned = launch.params, .launch = launch});
}

static CUresult launch_kernel(CUfunction function, bc_sim_launch launch, CUstream stream, void **arguments) {
    bc_sim_call call;
    launch.kernel = enter_kernel(&call, function);
    launch.card = &call.context->card;
    bc_sim_stream *found = launch.kernel ? bc_sim_find_stream(&call, stream) : NULL;
    if (found && bc_sim_launch_check(&launch, &call.fault))
        submit_launch(&call, found, launch, arguments);
    return bc_sim_leave(&call);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments,
                        void **extra) {
    bc_sim_launch launch = {
        .grid = {grid_x, grid_y, grid_z}, .block = {block_x, block_y, block_z}, .dynamic_shared = shared_bytes};
    return extra ? BC_SIM_NOT_SUPPORTED : launch_kernel(function, launch, stream, arguments);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                   CUstream stream, void **arguments) {
    bc_sim_launch launch = {.grid = {grid_x, grid_y, grid_z},
                            .block = {block_x, block_y, block_z},
                            .dynamic_shared = shared_bytes,
                            .cooperative = true};
    return launch_kernel(function, launch, stream, arguments);
}
