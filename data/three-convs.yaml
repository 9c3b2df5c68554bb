# Three convolutions on 100 images with one-hot labels, from the arrays of one NumPy archive.
#   scripts/run train data/three-convs.yaml
# So few images show that training works, not how well; fashion-mnist.yaml is this model with more.

data:
  train: {x: "samples/fashion-100.npz:images", y: "samples/fashion-100.npz:one_hot"}  # pixels are 0 to 1 already
  classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]

model:
  input: [28, 28, 1]
  layers:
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
  loss: categorical_crossentropy
  optimizer: adam
  batch_size: 32
  epochs: 10
