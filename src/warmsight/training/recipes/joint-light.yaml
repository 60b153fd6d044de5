# The small study's detector: the joint network without its saliency head, for minutes on a CPU.
# Only its geometry is augmented, since a camera's gain and noise mean nothing for a saliency map.
network: joint
saliency: false
steps: 1200
batch_size: 16
max_gradient_norm: 10
average_decay: 0.99
phases:
  - crop: 160
    augmentation: {zoom: [0.65, 1.4], on_person: 0.6, mosaic: 0, sensor: 0, weather: 0}
