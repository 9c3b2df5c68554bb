BC_OP_ADD, /* a, b of one size -> a + b */
