# The original paper's three models and recipe, at a size that a laptop runs in minutes.
title: The original three models at 64 px
order: 0
seeds: 3

defaults:
  dataset: bloodmnist
  size: 64
  backbone: tf_efficientnetv2_b0.in1k
  epochs: 5
  schedule: constant
  rate: 1e-3
  test: every-epoch

arms:
  probe: {label: Linear probe, method: probe}
  R: {label: Spooky (R), method: ghost, layers: stem, reducer: real, start: glorot}
  V: {label: Spooky (V), method: ghost, layers: stem, reducer: hypercomplex}

contrasts:
  gain:
    margin: 0.01
    pairs: [[R, probe], [V, probe], [R, V]]
