# Sorts pictures of clothing into ten classes, learning from 5,000 of Fashion-MNIST's images.
#   scripts/run train data/fashion-mnist.yaml
# Any key can be changed from the command line, as in --set train.epochs=20.

data:  # paths count from this file's folder
  train:      {x: samples/fashion-train-images.idx.gz, y: samples/fashion-train-labels.idx.gz}
  validation: {x: samples/fashion-test-images.idx.gz,  y: samples/fashion-test-labels.idx.gz}
  classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]

model:
  input: [28, 28, 1]  # height, width, channels
  layers:
    - rescaling: {scale: 1/255}  # pixels arrive as stored, from 0 to 255
    - conv2d: {filters: 16, kernel_size: 3, padding: same, activation: relu}
    - max_pooling2d
    - conv2d: {filters: 32, kernel_size: 3, padding: same, activation: relu}
    - max_pooling2d
    - conv2d: {filters: 64, kernel_size: 3, padding: same, activation: relu}
    - max_pooling2d
    - flatten
    - dense: {units: 128, activation: relu}
    - dense: {units: 10}  # a logit per class; the loss applies the softmax

train:
  loss: sparse_categorical_crossentropy
  optimizer: adam
  batch_size: 32
  epochs: 8
