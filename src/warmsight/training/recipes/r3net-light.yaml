# R3Net's six refinements and its CRF on a light backbone: minutes on a CPU.
network: r3net
backbone: mobilenetv4_conv_small.e2400_r224_in1k
width: 32
align_corners: false
crop: 192
steps: 1400
batch_size: 8
optimiser: muon
learning_rate: 0.003
weight_decay: 0.05
warmup_steps: 30
max_gradient_norm: 10
dice_weight: 2
augmentation: {zoom: 1.6, rotation: 10, on_person: 0.5, gain: 0.5}
