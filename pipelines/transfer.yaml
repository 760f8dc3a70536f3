# Other data and another backbone, with the rates found on BloodMNIST.
title: Transfer to other data and another backbone
order: 5
seeds: 5

defaults:
  size: 64
  backbone: tf_efficientnetv2_b0.in1k
  epochs: 10  # the sets are small

settings:
  # Ultrasound and chest X-ray images are upright, so they are not flipped or turned.
  breast: {dataset: breastmnist, resize_from: 28, augment: false}
  pneumonia: {dataset: pneumoniamnist, resize_from: 28, augment: false}
  retina: {dataset: retinamnist, resize_from: 28}
  blood-tenth: {dataset: bloodmnist, fraction: 0.1, backbone: resnet18.a1_in1k}

arms:
  probe: {label: Linear probe, method: probe, reuse: {rate: controls/probe}}
  R: {label: "Stem: R", method: ghost, layers: stem, reuse: {rate: controls/R}}
  channelwise:
    label: "Every layer: quaternion ghosts"
    method: ghost
    layers: every
    reducer: channelwise
    reuse: {rate: controls/channelwise}
  lora:
    label: "Every layer: LoRA, rank 2"
    method: lora
    layers: every
    rank: 2
    reuse: {rate: controls/lora}

contrasts:
  gain:
    margin: 0.02
    pairs: [[R, probe], [channelwise, probe]]
  rivals:
    margin: 0.02
    pairs: [[channelwise, lora]]
