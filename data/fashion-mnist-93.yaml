# Six convolutions with batch norm, which pass 93% on Fashion-MNIST's test set in minutes on a CPU.
#   sudo apt-get install dataset-fashion-mnist
#   scripts/run train data/fashion-mnist-93.yaml

data:
  train:
    x: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    y: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  validation:
    x: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    y: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
  classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]

model:
  input: [28, 28, 1]
  layers:
    - random_flip: horizontal
    - rescaling: {scale: 1/255}
    - conv2d: &conv {filters: 32, kernel_size: 3, padding: same, use_bias: false}
    - batch_normalization: &bn {momentum: 0.9}
    - relu
    - conv2d: {<<: *conv, filters: 32}
    - batch_normalization: *bn
    - relu
    - max_pooling2d
    - conv2d: {<<: *conv, filters: 64}
    - batch_normalization: *bn
    - relu
    - conv2d: {<<: *conv, filters: 64}
    - batch_normalization: *bn
    - relu
    - max_pooling2d
    - conv2d: {<<: *conv, filters: 128}
    - batch_normalization: *bn
    - relu
    - conv2d: {<<: *conv, filters: 128}
    - batch_normalization: *bn
    - relu
    - max_pooling2d
    - flatten
    - dropout: 0.25
    - dense: {units: 10}

train:
  loss: {sparse_categorical_crossentropy: {label_smoothing: 0.1}}
  optimizer: {adamw: {weight_decay: 0.05}}
  learning_rate: 3e-3
  schedule: {cosine: {warmup_steps: 300}}
  batch_size: 64
  epochs: 7
