# PiCANet as in the paper's section 4.2.2: 16 epochs, then 16 at a tenth of the rate. For a GPU.
network: picanet
backbone: vgg16.tv_in1k
epochs: 32
batch_size: 4
learning_rate: 0.01
encoder_rate: 0.1
mixed_precision: "no"
