# What `make demo` runs. The project's own stages read pipelines/ alone, not this folder.
title: Demo on scikit-learn's digits
seeds: 3
keep_adapters: 1

defaults:
  dataset: digits
  size: 32
  backbone: tf_efficientnetv2_b0.in1k
  epochs: 3
  rate: 3e-3
  augment: false  # a turned 6 is a 9

arms:
  probe: {label: Linear probe, method: probe, rate: 1e-2}
  R: {label: "Stem: quaternion ghosts", method: ghost, layers: stem}
  channelwise: {label: "Every layer: quaternion ghosts", method: ghost, layers: every, reducer: channelwise}
  scale-shift: {label: "Every layer: scale and shift", method: scale-shift, layers: every}

contrasts:
  gain:
    margin: 0.02
    pairs: [[R, probe], [channelwise, probe], [channelwise, scale-shift]]
