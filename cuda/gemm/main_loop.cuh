/* The main loop of every product. */
#pragma once

#include "gemm/rings.cuh"

/* A step is a few slices along k. While one slice is multiplied, the next is already on its way from shared memory into
 * registers. So the ring turns before the step's last slice is multiplied, and that slice hides both the barrier and
 * the first reads from the new stage. `observe` is shown each panel of A. */
template <int STAGES, class Operands, class Product, class Observe>
BC_DEVICE void main_loop(Operands &operands, SharedAddress memory, Product &product, Observe observe) {
    Ring<Operands, STAGES> ring(operands, memory);
    /* Filled in place, because nvcc hangs on a nested struct that a loop or a branch passes on by value. */
    typename Product::Slice slices[2];
    static_assert(Product::SLICES % 2 == 0, "every step starts in the same registers");
    auto read = [&](int index) {
        product.read(ring.stage(), ring.stage() + Operands::B_IN_STAGE, index, slices[index % 2]);
    };

    ring.fill();
    read(0);
#pragma unroll 1
    while (operands.k < operands.end) {
        observe(ring.stage());
#pragma unroll
        for (int index = 0; index < Product::SLICES; index++) {
            product.prepare(slices[index % 2]);
            if (index + 1 == Product::SLICES)
                ring.turn();
            read((index + 1) % Product::SLICES);
            product.multiply(slices[index % 2]);
        }
    }
    ring.drain();
}
