# MobileNetV2: each block widens with a 1x1 convolution, filters each channel by itself, and narrows again.
#   scripts/run train data/mobilenet.yaml --set data.train=FOLDER --set model.layers.fc.units=CLASSES

data:
  resize: crop

model:
  input: [224, 224, 3]
  layers:
    - random_flip: horizontal
    - random_zoom: {height_factor: [-0.3, 0]}
    - rescaling: {scale: 1/127.5, offset: -1}
    - conv2d: {filters: 32, kernel_size: 3, strides: 2, padding: same, use_bias: false}
    - batch_normalization: &bn {momentum: 0.9}
    - activation: relu6
    - depthwise_conv2d: &depthwise {kernel_size: 3, padding: same, use_bias: false}
    - batch_normalization: *bn
    - activation: relu6
    - conv2d: &pointwise {filters: 16, kernel_size: 1, use_bias: false}
    - batch_normalization: *bn

    - conv2d: {<<: *pointwise, filters: 96}
    - batch_normalization: *bn
    - activation: relu6
    - depthwise_conv2d: {<<: *depthwise, strides: 2}
    - batch_normalization: *bn
    - activation: relu6
    - conv2d: {<<: *pointwise, filters: 24}
    - batch_normalization: *bn
    - residual:
        layers:
          - conv2d: {<<: *pointwise, filters: 144}
          - batch_normalization: *bn
          - activation: relu6
          - depthwise_conv2d: *depthwise
          - batch_normalization: *bn
          - activation: relu6
          - conv2d: {<<: *pointwise, filters: 24}
          - batch_normalization: *bn

    - conv2d: {<<: *pointwise, filters: 144}
    - batch_normalization: *bn
    - activation: relu6
    - depthwise_conv2d: {<<: *depthwise, strides: 2}
    - batch_normalization: *bn
    - activation: relu6
    - conv2d: {<<: *pointwise, filters: 32}
    - batch_normalization: *bn
    - residual:
        repeat: 2
        layers:
          - conv2d: {<<: *pointwise, filters: 192}
          - batch_normalization: *bn
          - activation: relu6
          - depthwise_conv2d: *depthwise
          - batch_normalization: *bn
          - activation: relu6
          - conv2d: {<<: *pointwise, filters: 32}
          - batch_normalization: *bn

    - conv2d: {<<: *pointwise, filters: 192}
    - batch_normalization: *bn
    - activation: relu6
    - depthwise_conv2d: {<<: *depthwise, strides: 2}
    - batch_normalization: *bn
    - activation: relu6
    - conv2d: {<<: *pointwise, filters: 64}
    - batch_normalization: *bn
    - residual:
        repeat: 3
        layers:
          - conv2d: {<<: *pointwise, filters: 384}
          - batch_normalization: *bn
          - activation: relu6
          - depthwise_conv2d: *depthwise
          - batch_normalization: *bn
          - activation: relu6
          - conv2d: {<<: *pointwise, filters: 64}
          - batch_normalization: *bn

    - conv2d: {<<: *pointwise, filters: 384}
    - batch_normalization: *bn
    - activation: relu6
    - depthwise_conv2d: *depthwise
    - batch_normalization: *bn
    - activation: relu6
    - conv2d: {<<: *pointwise, filters: 96}
    - batch_normalization: *bn
    - residual:
        repeat: 2
        layers:
          - conv2d: {<<: *pointwise, filters: 576}
          - batch_normalization: *bn
          - activation: relu6
          - depthwise_conv2d: *depthwise
          - batch_normalization: *bn
          - activation: relu6
          - conv2d: {<<: *pointwise, filters: 96}
          - batch_normalization: *bn

    - conv2d: {<<: *pointwise, filters: 576}
    - batch_normalization: *bn
    - activation: relu6
    - depthwise_conv2d: {<<: *depthwise, strides: 2}
    - batch_normalization: *bn
    - activation: relu6
    - conv2d: {<<: *pointwise, filters: 160}
    - batch_normalization: *bn
    - residual:
        repeat: 2
        layers:
          - conv2d: {<<: *pointwise, filters: 960}
          - batch_normalization: *bn
          - activation: relu6
          - depthwise_conv2d: *depthwise
          - batch_normalization: *bn
          - activation: relu6
          - conv2d: {<<: *pointwise, filters: 160}
          - batch_normalization: *bn

    - conv2d: {<<: *pointwise, filters: 960}
    - batch_normalization: *bn
    - activation: relu6
    - depthwise_conv2d: *depthwise
    - batch_normalization: *bn
    - activation: relu6
    - conv2d: {<<: *pointwise, filters: 320}
    - batch_normalization: *bn

    - conv2d: {<<: *pointwise, filters: 1280}
    - batch_normalization: *bn
    - activation: relu6
    - global_average_pooling2d
    - dropout: 0.2
    - dense: {name: fc, units: 1000}

train:
  loss: {sparse_categorical_crossentropy: {label_smoothing: 0.1}}
  optimizer: {adamw: {weight_decay: 0.05}}
  learning_rate: 2e-3
  schedule: {cosine: {warmup_steps: 200}}
  batch_size: 64
  epochs: 50
