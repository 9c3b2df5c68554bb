/* Plans for the ops that resize and augment images. Each is one launch. */
#include "gpu/plan.h"

static bc_pixel_grid grid_over(const bc_op *op, bc_images out) {
    int64_t quads = bc_ceil_div(out.c, 4);
    return (bc_pixel_grid){
        .from = op->in[0]->address,
        .to = op->out[0]->address,
        .from_type = op->in[0]->type,
        .threads = (uint32_t)(quads * out.n * out.h * out.w),
        .channels = (uint32_t)out.c,
        .quads = bc_divisor_of(quads),
        .width = bc_divisor_of(out.w),
        .height = bc_divisor_of(out.h),
    };
}

static bc_launch *launch_over(bc_gpu_plan *plan, bc_kernel_id kernel, bc_pixel_grid grid) {
    return bc_gpu_add_launch(plan, kernel, bc_gpu_blocks(grid.threads, 1));
}

static void plan_up_sampling(const bc_op *op, bc_gpu_plan *plan) {
    bc_up_sampling up = op->as.augment.up_sampling;
    bool forward = op->kind->id == BC_OP_UP_SAMPLE;
    bc_images larger = {up.in.n, up.in.h * up.size_h, up.in.w * up.size_w, up.in.c};
    bc_pixel_grid grid = grid_over(op, forward ? larger : up.in);
    launch_over(plan, forward ? BC_KERNEL_up_sample : BC_KERNEL_up_sample_gradient, grid)->args.up_sampling =
        (bc_up_sampling_args){grid, up, bc_divisor_of(up.size_h), bc_divisor_of(up.size_w)};
}

static bc_status plan_op(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan, bc_error *err) {
    (void)target, (void)err;
    const bc_augment *as = &op->as.augment;
    bc_address second = bc_address_of(op->in[1]);
    bc_pixel_grid grid;
    switch (op->kind->id) {
    case BC_OP_UP_SAMPLE:
    case BC_OP_UP_SAMPLE_GRADIENT:
        plan_up_sampling(op, plan);
        break;
    case BC_OP_PAD:
        grid = grid_over(op, (bc_images){as->padding.in.n, as->padding.out_h, as->padding.out_w, as->padding.in.c});
        launch_over(plan, BC_KERNEL_pad, grid)->args.padding = (bc_padding_args){grid, as->padding};
        break;
    case BC_OP_SPATIAL_DROPOUT:
        grid = grid_over(op, as->spatial_dropout.images);
        launch_over(plan, BC_KERNEL_spatial_dropout, grid)->args.spatial_dropout =
            (bc_spatial_dropout_args){grid, second, as->spatial_dropout};
        break;
    case BC_OP_DRAW_MAPS:
        bc_gpu_add_launch(plan, BC_KERNEL_draw_maps, bc_gpu_blocks(as->moves.samples, 1))->args.draw_maps =
            (bc_draw_maps_args){op->in[0]->address, op->out[0]->address, as->moves};
        break;
    case BC_OP_WARP:
        grid = grid_over(op, as->warp.out);
        launch_over(plan, BC_KERNEL_warp, grid)->args.warp = (bc_warp_args){grid, second, as->warp};
        break;
    case BC_OP_RETOUCH:
        grid = grid_over(op, as->retouch.images);
        launch_over(plan, BC_KERNEL_retouch, grid)->args.retouch =
            (bc_retouch_args){grid, second, bc_address_of(op->in[2]), as->retouch};
        break;
    case BC_OP_ERASE:
        grid = grid_over(op, as->erasing.images);
        launch_over(plan, BC_KERNEL_erase, grid)->args.erasing = (bc_erasing_args){grid, second, as->erasing};
        break;
    default:
        break;
    }
    return BC_OK;
}

const bc_gpu_planner bc_gpu_augment = {.plan = plan_op};
