BC_OP_ADD,                           /* a, b of one size -> a + b */
    BC_OP_MULTIPLY,                  /* a, b of one size -> a * b */
    BC_OP_GATE,                      /* x[outer][middle][inner], gate[outer][inner] -> x * gate */
    BC_OP_BROADCAST,                 /* x[outer][inner] -> y[outer][middle][inner] */
    BC_OP_SUM,                       /* a[outer][middle][inner], [b] -> the sum of a, or of a * b, over the middle */
    BC_OP_CONCATENATE,               /* up to BC_MAX_PARTS matrices of equal height -> all of them, side by side */
    BC_OP_SLICE,                     /* a matrix -> some neighbouring columns of it */
    BC_OP_DEPTHWISE,                 /* x, weights, [bias] -> y; the weights are f32 whatever x is */
    BC_OP_DEPTHWISE_DATA_GRADIENT,   /* dy, weights -> dx */
    BC_OP_DEPTHWISE_WEIGHT_GRADIENT, /* dy, x -> dweights, [dbias] */
