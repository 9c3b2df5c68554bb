# A small U-Net, which gives every pixel a class. It trains on images and masks that are paired by name.
#   scripts/run train data/unet.yaml

data:
  train: {x: samples/scenes/images, y: samples/scenes/masks}
  validation_split: 0.2
  classes: [background, clothing, shoe or bag]

model:
  input: [64, 64, 1]
  layers:
    # The masks move along with the images.
    - random_flip: horizontal
    - random_translation: {height_factor: 0.1, width_factor: 0.1}
    - rescaling: {scale: 1/255}
    - conv2d: &conv {filters: 8, kernel_size: 3, padding: same, use_bias: false}
    - batch_normalization: &bn {momentum: 0.9}
    - relu: {name: fine}
    - max_pooling2d
    - conv2d: {<<: *conv, filters: 16}
    - batch_normalization: *bn
    - relu: {name: medium}
    - max_pooling2d
    - conv2d: {<<: *conv, filters: 32}
    - batch_normalization: *bn
    - relu: {name: coarse}
    - max_pooling2d
    - conv2d: {<<: *conv, filters: 64}
    - batch_normalization: *bn
    - relu
    - conv2d: {<<: *conv, filters: 64}
    - batch_normalization: *bn
    - relu

    - conv2d_transpose: {name: up1, filters: 32, kernel_size: 2, strides: 2}
    - concatenate: [up1, coarse]
    - conv2d: {<<: *conv, filters: 32}
    - batch_normalization: *bn
    - relu

    - conv2d_transpose: {name: up2, filters: 16, kernel_size: 2, strides: 2}
    - concatenate: [up2, medium]
    - conv2d: {<<: *conv, filters: 16}
    - batch_normalization: *bn
    - relu

    - conv2d_transpose: {name: up3, filters: 8, kernel_size: 2, strides: 2}
    - concatenate: [up3, fine]
    - conv2d: {<<: *conv, filters: 8}
    - batch_normalization: *bn
    - relu
    - conv2d: {filters: 3, kernel_size: 1}

train:
  loss: sparse_categorical_crossentropy
  optimizer: adam
  learning_rate: 5e-3
  schedule: cosine
  batch_size: 4
  epochs: 50
