# ResNet-50 under PyTorch's names, so that the weights of timm/resnet50.a1_in1k load as they are published.
#   curl -L -o resnet50.safetensors https://huggingface.co/timm/resnet50.a1_in1k/resolve/main/model.safetensors
#   scripts/run predict data/resnet50.yaml photo.jpg --weights resnet50.safetensors
# To train it from scratch, add --set data.train=FOLDER and --set model.layers.fc.units=CLASSES.

data:
  resize: crop

model:
  input: [224, 224, 3]
  layers:
    - random_flip: horizontal
    - normalization: {mean: [123.675, 116.28, 103.53], variance: [3409.976025, 3262.6944, 3291.890625]}
    - conv2d: &conv
        {name: conv1, filters: 64, kernel_size: 7, strides: 2, padding: 3, use_bias: false, kernel_initializer: he_normal}
    - batch_normalization: &bn {name: bn1, momentum: 0.9, epsilon: 1e-5}
    - relu
    - max_pooling2d: {pool_size: 3, strides: 2, padding: 1}

    - residual:
        name: layer1.0
        activation: relu
        layers:
          - conv2d: &conv1 {<<: *conv, name: conv1, filters: 64, kernel_size: 1, padding: 0, strides: 1}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: &conv3 {<<: *conv, name: conv2, kernel_size: 3, strides: 1, padding: 1}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 256}
          - batch_normalization: {<<: *bn, name: bn3}
        shortcut:
          - conv2d: {<<: *conv1, name: downsample.0, filters: 256}
          - batch_normalization: {<<: *bn, name: downsample.1}
    - residual: &block1
        name: layer1.1
        activation: relu
        layers:
          - conv2d: {<<: *conv1, name: conv1, filters: 64}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: {<<: *conv3, name: conv2, filters: 64}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 256}
          - batch_normalization: {<<: *bn, name: bn3}
    - residual: {<<: *block1, name: layer1.2}

    - residual:
        name: layer2.0
        activation: relu
        layers:
          - conv2d: {<<: *conv1, name: conv1, filters: 128}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: {<<: *conv3, name: conv2, filters: 128, strides: 2}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 512}
          - batch_normalization: {<<: *bn, name: bn3}
        shortcut:
          - conv2d: {<<: *conv1, name: downsample.0, filters: 512, strides: 2}
          - batch_normalization: {<<: *bn, name: downsample.1}
    - residual: &block2
        name: layer2.1
        activation: relu
        layers:
          - conv2d: {<<: *conv1, name: conv1, filters: 128}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: {<<: *conv3, name: conv2, filters: 128}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 512}
          - batch_normalization: {<<: *bn, name: bn3}
    - residual: {<<: *block2, name: layer2.2}
    - residual: {<<: *block2, name: layer2.3}

    - residual:
        name: layer3.0
        activation: relu
        layers:
          - conv2d: {<<: *conv1, name: conv1, filters: 256}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: {<<: *conv3, name: conv2, filters: 256, strides: 2}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 1024}
          - batch_normalization: {<<: *bn, name: bn3}
        shortcut:
          - conv2d: {<<: *conv1, name: downsample.0, filters: 1024, strides: 2}
          - batch_normalization: {<<: *bn, name: downsample.1}
    - residual: &block3
        name: layer3.1
        activation: relu
        layers:
          - conv2d: {<<: *conv1, name: conv1, filters: 256}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: {<<: *conv3, name: conv2, filters: 256}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 1024}
          - batch_normalization: {<<: *bn, name: bn3}
    - residual: {<<: *block3, name: layer3.2}
    - residual: {<<: *block3, name: layer3.3}
    - residual: {<<: *block3, name: layer3.4}
    - residual: {<<: *block3, name: layer3.5}

    - residual:
        name: layer4.0
        activation: relu
        layers:
          - conv2d: {<<: *conv1, name: conv1, filters: 512}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: {<<: *conv3, name: conv2, filters: 512, strides: 2}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 2048}
          - batch_normalization: {<<: *bn, name: bn3}
        shortcut:
          - conv2d: {<<: *conv1, name: downsample.0, filters: 2048, strides: 2}
          - batch_normalization: {<<: *bn, name: downsample.1}
    - residual: &block4
        name: layer4.1
        activation: relu
        layers:
          - conv2d: {<<: *conv1, name: conv1, filters: 512}
          - batch_normalization: {<<: *bn, name: bn1}
          - relu
          - conv2d: {<<: *conv3, name: conv2, filters: 512}
          - batch_normalization: {<<: *bn, name: bn2}
          - relu
          - conv2d: {<<: *conv1, name: conv3, filters: 2048}
          - batch_normalization: {<<: *bn, name: bn3}
    - residual: {<<: *block4, name: layer4.2}

    - global_average_pooling2d
    - dense: {name: fc, units: 1000}

train:
  loss: {sparse_categorical_crossentropy: {label_smoothing: 0.1}}
  optimizer: {sgd: {momentum: 0.9, nesterov: true, l2: 1e-4}}
  learning_rate: 0.025
  schedule: {cosine: {warmup_steps: 500}}
  batch_size: 64
  epochs: 90
