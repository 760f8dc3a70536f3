# Small data: at most 1,000 training images, and about 300 steps.
# Every adapter goes in the `plain` layers, which are those that peft's methods take too.
title: Eleven methods on four small data sets and three backbones
order: 7
seeds: 3
metrics: [test_accuracy, test_auc]
figures: [leaderboard, forest]

defaults:
  size: 64
  train_images: 1000
  epochs: 10
  layers: plain
  validation: last

# Ultrasound and X-ray images are upright, so they are not flipped or turned. BreastMNIST has 546
# training images, and needs more epochs for as many steps.
settings:
  blood-b0: {dataset: bloodmnist, backbone: &b0 tf_efficientnetv2_b0.in1k}
  breast-b0: {dataset: breastmnist, backbone: *b0, augment: false, epochs: 17}
  pneumonia-b0: {dataset: pneumoniamnist, backbone: *b0, resize_from: 28, augment: false}
  retina-b0: {dataset: retinamnist, backbone: *b0, resize_from: 28}
  blood-resnet: {dataset: bloodmnist, backbone: &resnet resnet18.a1_in1k}
  breast-resnet: {dataset: breastmnist, backbone: *resnet, augment: false, epochs: 17}
  pneumonia-resnet: {dataset: pneumoniamnist, backbone: *resnet, resize_from: 28, augment: false}
  retina-resnet: {dataset: retinamnist, backbone: *resnet, resize_from: 28}
  blood-vit: {dataset: bloodmnist, backbone: &vit vit_tiny_patch16_224.augreg_in21k_ft_in1k}
  breast-vit: {dataset: breastmnist, backbone: *vit, augment: false, epochs: 17}
  pneumonia-vit: {dataset: pneumoniamnist, backbone: *vit, resize_from: 28, augment: false}
  retina-vit: {dataset: retinamnist, backbone: *vit, resize_from: 28}

# Each method gets one rate a backbone, from the two sets with the most validation images.
tuning:
  metric: val_loss
  settings: [blood-b0, pneumonia-b0, blood-resnet, pneumonia-resnet, blood-vit, pneumonia-vit]
  per: backbone

arms:
  probe: {label: Linear probe, method: probe, search: {rate: [3e-3, 1e-2, 3e-2]}}
  scale-shift: {label: Scale and shift, method: scale-shift, search: &rates {rate: [1e-3, 3e-3, 1e-2]}}
  quaternion: {label: Quaternion ghosts, method: ghost, reducer: channelwise, search: *rates}
  scrambled:
    {label: Scrambled ghosts, method: ghost, reducer: channelwise, ghosts: norm-matched, search: *rates}
  octonion:
    {label: Octonion ghosts, method: ghost, reducer: channelwise, algebra: octonion, search: *rates}
  learned: {label: Learned algebra, method: learned-algebra, search: *rates}
  lora-2: {label: "LoRA, rank 2", method: lora, rank: 2, search: *rates}
  lora-8: {label: "LoRA, rank 8", method: lora, rank: 8, search: *rates}
  dora:
    label: "DoRA, rank 8 (peft)"
    method: "peft:LoraConfig"
    options: {r: 8, lora_alpha: 8, use_dora: true}
    search: *rates
  lokr:
    label: "LoKr, rank 8 (peft)"
    method: "peft:LoKrConfig"
    options: {r: 8, alpha: 8}
    search: *rates
  full:
    label: Full fine-tuning
    method: full
    batch_norm: live
    weight_decay: 0.05
    search: {rate: [1e-4, 3e-4, 1e-3]}

contrasts:
  rivals:
    margin: 0.01
    pool: settings
    pairs: &rivals
      - [quaternion, probe]
      - [quaternion, scale-shift]
      - [quaternion, lora-2]
      - [quaternion, lora-8]
      - [quaternion, dora]
      - [quaternion, lokr]
      - [quaternion, full]
  rivals-auc: {metric: test_auc, margin: 0.005, pool: settings, pairs: *rivals}
  algebra:
    margin: 0.01
    pool: settings
    pairs: [[quaternion, scrambled], [octonion, quaternion], [learned, quaternion]]
  # The `transfer` study found ghosts ahead of LoRA here, at rates tuned for another backbone.
  hint:
    margin: 0.01
    pairs: [[blood-resnet/quaternion, blood-resnet/lora-2], [blood-resnet/quaternion, blood-resnet/lora-8]]
