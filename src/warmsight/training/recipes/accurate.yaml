# The large shipped model. Its backbone learns gently, and keeps what it knows of things.
network: joint
backbone: convnext_tiny.fb_in22k_ft_in1k
normalise_features: true
frozen: [backbone.stem*, backbone.stages_0.*, backbone.stages_1.*, "*.conv_dw.*"]  # slow gradients on a CPU
companion: {model: default}
width: 96
steps: 3700
batch_size: 5
learning_rate: 0.0015
backbone_rate: 0.05
max_gradient_norm: 10
average_decay: 0.997
resize: {min_short_side: 512, max_short_side: 512, max_enlargement: 4}
overview: {min_short_side: 192, max_short_side: 192, max_enlargement: 2}
nms_iou: 0.5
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
    weight: 1.3
  dogs-people:
    terms: Thermal Dogs and People, Joseph Nelson, Roboflow. Public domain.
    hold_out: []
    weight: 0.5
  cheetah:
    terms: Thermal Cheetah, Roboflow. CC BY 4.0.
    hold_out: []
    weight: 0.6
  coco-grey: &coco
    frames: *white-hot
    photos: true
    terms: COCO val2017, Lin et al. 2014. Labels CC BY 4.0; photos under their own Flickr licences, many non-commercial.
    hold_out: []
    weight: 0.65
  coco-close: *coco
phases:
  - until: 0.45
    rate: [1, 1]
    crop: 256
    augmentation:
      {zoom: [0.65, 1.8], mosaic: 0.65, inverted: 0.22, pasted: 0.7, rendered: 1.1, empty_ground: 0.06, turned: 0.08,
       clutter: 0.1, raw: 0.12, false_colour: 0.05, compressed: 0.12, coarse: 0.25, overlays: 0.12}
  - rate: [1, 0.02]
    crop: 352
    batch_size: 3
    augmentation:
      {zoom: [0.7, 1.7], on_person: 0.8, mosaic: 0.75, sensor: 0.75, inverted: 0.2, weather: 0.15, pasted: 1,
       rendered: 1.1, empty_ground: 0.05, turned: 0.05, raw: 0.1, false_colour: 0.04, compressed: 0.08, coarse: 0.2,
       overlays: 0.12}
