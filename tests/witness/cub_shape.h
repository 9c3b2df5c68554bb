/* The shape of the blocks in cub.cu. Neither number is a power of two. */
#pragma once

enum { BC_CUB_THREADS = 160, BC_CUB_ITEMS = 3 };
