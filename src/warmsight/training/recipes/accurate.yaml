# The large shipped model, from the run of accurate-start and the video that it labelled: larger crops, more
# real frames, and a rate that falls to nothing.
network: joint
steps: 2700
batch_size: 5
learning_rate: 0.001
backbone_rate: 0.08
warmup_steps: 40
max_gradient_norm: 10
average_decay: 0.997
compile: true
validation: {fraction: 0.05}
datasets:
  msrs:
    frames: &white-hot {polarity: white-hot}
    terms: MSRS, Tang et al. 2022, from MFNet, Ha et al. 2017; boxes by Lele-3/MSRS-detection-label. No licence stated.
    weight: 1.2
  camel:
    frames: *white-hot
    terms: CAMEL, Gebhardt and Wolf 2018. No licence stated.
    hold_out: [seq02*, seq07*, seq16*]
  ltd:
    frames: *white-hot
    terms: Long-term Thermal Drift, Nikolov et al. 2021. Reported as CC BY 4.0, unconfirmed.
    weight: 0.9
  hit-uav:
    frames: *white-hot
    terms: HIT-UAV, Suo et al. 2023. CC BY 4.0.
    weight: 1.5
  dogs-people:
    terms: Thermal Dogs and People, Joseph Nelson, Roboflow. Public domain.
    hold_out: []
    weight: 0.5
  cheetah:
    terms: Thermal Cheetah, Roboflow. CC BY 4.0.
    hold_out: []
    weight: 0.5
  coco-grey: &coco
    frames: *white-hot
    photos: true
    terms: COCO val2017, Lin et al. 2014. Labels CC BY 4.0; photos under their own Flickr licences, many non-commercial.
    hold_out: []
    weight: 0.55
  coco-close: *coco
  m3svd:
    frames: *white-hot
    terms: M3SVD, Tang et al. 2025; model-labelled. Its repository is MIT, and speaks of research use.
    hold_out: []
phases:
  - rate: [1, 0.02]
    crop: 320
    augmentation:
      {zoom: [0.7, 1.6], on_person: 0.8, mosaic: 0.8, sensor: 0.7, inverted: 0.2, weather: 0.15, pasted: 0.8,
       rendered: 0.9, empty_ground: 0.04, turned: 0.05, raw: 0.1, false_colour: 0.04, compressed: 0.08, coarse: 0.2,
       overlays: 0.12}
