# R3Net as in the paper's section 4.2.2. For a GPU.
network: r3net
backbone: resnext101_32x4d.gluon_in1k
steps: 9000
batch_size: 10
learning_rate: 0.001
mixed_precision: "no"
