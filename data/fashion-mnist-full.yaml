# The model of fashion-mnist.yaml on all 60,000 images, as Debian and Ubuntu package them.
#   sudo apt-get install dataset-fashion-mnist
#   scripts/run train data/fashion-mnist-full.yaml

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
    - rescaling: {scale: 1/255}
    - conv2d: {filters: 16, kernel_size: 3, padding: same, activation: relu}
    - max_pooling2d
    - conv2d: {filters: 32, kernel_size: 3, padding: same, activation: relu}
    - max_pooling2d
    - conv2d: {filters: 64, kernel_size: 3, padding: same, activation: relu}
    - max_pooling2d
    - flatten
    - dense: {units: 128, activation: relu}
    - dense: {units: 10}

train:
  loss: sparse_categorical_crossentropy
  optimizer: adam
  batch_size: 32
  epochs: 5
