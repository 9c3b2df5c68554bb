# A small network for CIFAR-10, trained on one image per step.
#   scripts/run train data/cifar-cnn.yaml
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
    - rescaling: {scale: 1/255}
    - conv2d: {filters: 32, kernel_size: 3, activation: relu}
    - max_pooling2d
    - flatten
    - dense: {units: 64, activation: relu}
    - dense: {units: 10}

train:
  loss: sparse_categorical_crossentropy
  optimizer: adam
  batch_size: 1
  epochs: 100
