# A three-minute run that compares training choices. One camera and four daytime scenes are left out of it.
network: joint
steps: 1000
batch_size: 16
max_gradient_norm: 10
average_decay: 0.998
photos: [coco-grey]
validation:
  hold_out:
    camel: [seq02*, seq04*, seq07*, seq16*]
    coco-grey: []
    ltd: ["*"]
phases:
  - crop: 192
    weights: {hit-uav: 0.8, coco-grey: 0.8}
    augmentation: {pasted: 1.5}
