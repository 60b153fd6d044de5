# Adapts a trained joint network (--from default) to one camera: about five minutes on two cores.
network: joint
steps: 1800
batch_size: 16
learning_rate: 0.0005
warmup_steps: 30
max_gradient_norm: 10
average_decay: 0.995
phases:
  - augmentation: {zoom: [0.7, 1.4], sensor: 0.5, weather: 0.1, mosaic: 0.3, on_person: 0.65}
