# Image to image: two tiny convolutions learn to draw a picture's horizontal and vertical edges.
#   scripts/run train data/two-filters.yaml

data:
  train: {x: "samples/fashion-100.npz:images", y: "samples/fashion-100.npz:edges"}  # y is 100 x 28 x 28 x 2

model:
  input: [28, 28, 1]
  layers:
    - conv2d: {filters: 2, kernel_size: 5, padding: same, activation: relu}
    - conv2d: {filters: 2, kernel_size: 5, padding: same, activation: relu}

train:
  loss: mean_squared_error
  epochs: 50
