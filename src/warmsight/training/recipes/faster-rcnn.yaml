# Faster R-CNN as in the paper's section 4.2.1. For a GPU.
network: faster-rcnn
backbone: vgg16.tv_in1k
epochs: 6
batch_size: 1
learning_rate: 0.001
max_gradient_norm: 10
mixed_precision: "no"
