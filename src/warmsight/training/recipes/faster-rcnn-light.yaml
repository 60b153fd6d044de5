# Faster R-CNN for a CPU: MobileNetV4 at stride 8, crops in place of frames, and fewer proposals.
network: faster-rcnn
backbone: mobilenetv4_conv_small.e2400_r224_in1k
frozen_layers: 0
anchor_base: 16
anchor_scales: [0.7, 1.1, 1.7, 2.7, 4.3, 7, 11] # people of about 18 to 300 px
anchor_ratios: [1.5, 2.8]
training_proposals: [600, 150]
testing_proposals: [1500, 150]
sampled_anchors: 64
sampled_regions: 32
resize: {min_short_side: 480, max_short_side: 640, max_enlargement: 4}
crops: {side: 224}
empty_frames: true
nms_iou: 0.45
steps: 3500
batch_size: 8
optimiser: muon
learning_rate: 0.002
weight_decay: 0.05
schedule: polynomial
warmup_steps: 50
max_gradient_norm: 10
average_decay: 0.995
