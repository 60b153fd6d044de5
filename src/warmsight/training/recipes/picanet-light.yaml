# PiCANet's six stages and both its attentions on a light backbone: minutes on a CPU.
network: picanet
backbone: mobilenetv4_conv_small.e2400_r224_in1k
widths: [48, 32, 32, 32, 16, 8]  # a local stage of width 24 gets NaN gradients from PyTorch in bf16 on a CPU
lstm_width: 16
local_width: 16
local_window: 3
steps: 1400
batch_size: 4
optimiser: muon
learning_rate: 0.004
weight_decay: 0.05
schedule: polynomial
warmup_steps: 30
max_gradient_norm: 10
dice_weight: 1
augmentation: {zoom: 1.35, rotation: 5, on_person: 0.5, gain: 0.5}
