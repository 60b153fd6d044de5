# The joint network from ImageNet weights, on any data: about a quarter of an hour on two cores.
network: joint
steps: 5000
batch_size: 16
max_gradient_norm: 10
average_decay: 0.998
