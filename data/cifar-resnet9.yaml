# The nine-layer ResNet that is popular for training on CIFAR-10 in a few minutes of one card.
#   scripts/run train data/cifar-resnet9.yaml --set train.precision=fp16
# The file below is NOT CIFAR-10: it holds 50 Fashion-MNIST images in CIFAR-10's binary format, so that the config
# runs as it is. For the real data, unpack CIFAR-10's "binary version" and add:
#   --set 'data.train={cifar10: cifar-10-batches-bin/data_batch_*.bin}'
#   --set 'data.validation={cifar10: cifar-10-batches-bin/test_batch.bin}'
#   --set 'data.classes=[airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]'

data:
  train: {cifar10: samples/fashion-in-cifar10-format.bin}
  classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]

model:
  input: [32, 32, 3]
  layers:
    - random_flip: horizontal
    - random_translation: {height_factor: 4/32, width_factor: 4/32, interpolation: nearest}
    - random_erasing: {scale: [0.04, 0.08], fill_value: 128}
    - normalization
    - conv2d: &conv {filters: 64, kernel_size: 3, padding: same, use_bias: false}
    - batch_normalization: &bn {momentum: 0.9}
    - relu
    - conv2d: {<<: *conv, filters: 128}
    - batch_normalization: *bn
    - relu
    - max_pooling2d
    - residual:
        layers:
          - conv2d: {<<: *conv, filters: 128}
          - batch_normalization: *bn
          - relu
          - conv2d: {<<: *conv, filters: 128}
          - batch_normalization: *bn
          - relu
    - conv2d: {<<: *conv, filters: 256}
    - batch_normalization: *bn
    - relu
    - max_pooling2d
    - conv2d: {<<: *conv, filters: 512}
    - batch_normalization: *bn
    - relu
    - max_pooling2d
    - residual:
        layers:
          - conv2d: {<<: *conv, filters: 512}
          - batch_normalization: *bn
          - relu
          - conv2d: {<<: *conv, filters: 512}
          - batch_normalization: *bn
          - relu
    - global_max_pooling2d
    - dense: {units: 10, use_bias: false}
    - rescaling: {scale: 1/8}

train:
  loss: {sparse_categorical_crossentropy: {label_smoothing: 0.1}}
  optimizer: {sgd: {momentum: 0.9, nesterov: true, l2: 5e-4}}
  learning_rate: 0.4
  schedule: {linear: {warmup_steps: 490}} # five epochs of the real data
  batch_size: 512
  epochs: 24
