# The shipped model: broad data and pasted people first, real thermal frames in larger crops last.
network: joint
steps: 58000
batch_size: 16
learning_rate: 0.002
max_gradient_norm: 10
average_decay: 0.999
compile: true
validation:
  fraction: 0.05
  every: 2000
datasets:
  msrs:
    terms: MSRS, Tang et al. 2022, from MFNet, Ha et al. 2017; boxes by Lele-3/MSRS-detection-label. No licence stated.
  camel:
    terms: CAMEL, Gebhardt and Wolf 2018. No licence stated.
    hold_out: [seq02*, seq07*, seq16*]
  ltd:
    terms: Long-term Thermal Drift, Nikolov et al. 2021. Reported as CC BY 4.0, unconfirmed.
  hit-uav:
    terms: HIT-UAV, Suo et al. 2023. CC BY 4.0.
  dogs-people:
    terms: Thermal Dogs and People, Joseph Nelson, Roboflow. Public domain.
  coco-grey:
    terms: COCO val2017, Lin et al. 2014. Labels CC BY 4.0; photos under their own Flickr licences, many non-commercial.
    hold_out: []
    photos: true
phases:
  - until: 0.1035
    rate: [1, 1]
    weights: {msrs: 1.1, hit-uav: 0.8, ltd: 0.7, coco-grey: 0.75, dogs-people: 0}
    augmentation: {pasted: 1.5}
  - until: 0.2675
    rate: [1, 0.5]
    weights: {msrs: 1.1, hit-uav: 0.8, ltd: 0.6, coco-grey: 0.8, dogs-people: 0.5}
    augmentation: {pasted: 1.2, zoom: [0.6, 2], on_person: 0.7}
  - until: 0.431
    rate: [0.4, 0.005]
    crop: 384
    batch_size: 8
    weights: {msrs: 1.3, hit-uav: 0.9, ltd: 0.6, coco-grey: 0.55, dogs-people: 0.5}
    augmentation: {pasted: 0.8, zoom: [0.6, 1.8], mosaic: 0.7, sensor: 0.75, weather: 0.12}
  - until: 0.5
    rate: [0.2, 0.005]
    crop: 384
    batch_size: 8
    weights: {msrs: 1.1, hit-uav: 0.8, ltd: 0.8, coco-grey: 0.7, dogs-people: 0.4}
    augmentation: {pasted: 1.5, zoom: [0.7, 2.1], mosaic: 0.7, weather: 0.2, false_colour: 0.25}
  - until: 0.85
    rate: [0.8, 0.3]
    weights: {msrs: 1.1, hit-uav: 0.8, ltd: 0.7, coco-grey: 0.85, dogs-people: 0.4}
    augmentation: {pasted: 1.3, zoom: [0.6, 2.1], on_person: 0.7, weather: 0.25, false_colour: 0.15, compressed: 0.2, clutter: 0.35}
  - rate: [0.3, 0.005]
    crop: 320
    batch_size: 10
    weights: {msrs: 1.1, hit-uav: 0.9, ltd: 0.8, coco-grey: 0.7, dogs-people: 0.4}
    augmentation: {pasted: 1.3, zoom: [0.6, 2], mosaic: 0.7, false_colour: 0.2, compressed: 0.15, clutter: 0.25}
