# The small shipped network: it goes on from the `shipped` recipe's weights, and learns from `accurate`.
network: joint
teacher: {model: accurate, share: 0.5, repeats: 4}
frozen: [backbone.conv_stem.*, backbone.bn1.*, backbone.blocks.0.*]  # a quarter of a step, for edge filters
steps: 10000
batch_size: 16
learning_rate: 0.001
max_gradient_norm: 10
average_decay: 0.999
start_share: 0.5  # alone, the new weights gain indoors and lose tiny people
validation: {fraction: 0.05}
datasets:
  msrs:
    frames: &white-hot {polarity: white-hot}
    terms: MSRS, Tang et al. 2022, from MFNet, Ha et al. 2017; boxes by Lele-3/MSRS-detection-label. No licence stated.
    weight: 1.1
  camel:
    frames: *white-hot
    terms: CAMEL, Gebhardt and Wolf 2018. No licence stated.
    hold_out: [seq02*, seq07*, seq16*]
    weight: 0.9
  ltd:
    frames: *white-hot
    terms: Long-term Thermal Drift, Nikolov et al. 2021. Reported as CC BY 4.0, unconfirmed.
    weight: 0.8
  hit-uav:
    frames: *white-hot
    terms: HIT-UAV, Suo et al. 2023. CC BY 4.0.
    weight: 1.2
  dogs-people:
    terms: Thermal Dogs and People, Joseph Nelson, Roboflow. Public domain.
    hold_out: []
    weight: 0.5
  cheetah:
    terms: Thermal Cheetah, Roboflow. CC BY 4.0.
    hold_out: []
    weight: 0.8
  coco-grey: &coco
    frames: *white-hot
    photos: true
    terms: COCO val2017, Lin et al. 2014. Labels CC BY 4.0; photos under their own Flickr licences, many non-commercial.
    hold_out: []
    weight: 0.5
  coco-close: *coco
  m3svd:
    frames: *white-hot
    unlabelled: {skip: [0114_1551*, 0114_1611*]}  # people hide in these two, which are kept to score on
    terms: M3SVD, Tang et al. 2025. Its repository is MIT, and speaks of research use. Model-labelled.
    hold_out: []
    weight: 1.6
  camel-video:  # only the scenes of cars
    frames: *white-hot
    unlabelled: {frames: 60, skip: ["seq0[1-8]*", "seq1[1-35-9]*", seq2*]}
    terms: CAMEL, Gebhardt and Wolf 2018. No licence stated. Model-labelled.
    hold_out: []
    weight: 0.5
phases:
  - until: 0.268
    rate: [1, 1]
    augmentation:
      {zoom: [0.65, 1.8], mosaic: 0.6, inverted: 0.22, pasted: 0.8, rendered: 1, empty_ground: 0.05, turned: 0.07,
       clutter: 0.15, raw: 0.12, false_colour: 0.06, compressed: 0.12, coarse: 0.25, overlays: 0.12}
  - rate: [0.55, 0.005]
    crop: 320
    batch_size: 8
    weights: {msrs: 1.1, hit-uav: 1.1, ltd: 1.1}
    augmentation:
      {zoom: [0.7, 1.7], on_person: 0.72, mosaic: 0.7, sensor: 0.75, inverted: 0.18, weather: 0.15, pasted: 0.8,
       rendered: 1.15, decoys: 0.42, empty_ground: 0.04, turned: 0.05, clutter: 0.08, raw: 0.1, false_colour: 0.06,
       compressed: 0.1, coarse: 0.2, dazzled: 0.06, overlays: 0.1}
