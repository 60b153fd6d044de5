# A three-minute run that compares training choices. One camera and four daytime scenes are left out of it.
network: joint
steps: 1000
batch_size: 16
max_gradient_norm: 10
average_decay: 0.998
datasets:
  camel: {hold_out: [seq02*, seq04*, seq07*, seq16*]}
  coco-grey: {hold_out: [], photos: true}
  ltd: {hold_out: ["*"]}
phases:
  - crop: 192
    weights: {hit-uav: 0.8, coco-grey: 0.8}
    augmentation: {pasted: 1.5}
