# The source paper's Fig. 5, reconstructed. Each width gives about 5,000 parameters.
title: Equivariance on the Lorenz system
experiment: lorenz
order: 10
seeds: 5

defaults:
  epochs: 100

arms:
  real: {label: Real, width: 58, search: &rates {rate: [3e-3, 1e-2, 3e-2]}}
  quaternion: {label: Quaternion, algebra: quaternion, width: 120, search: *rates}
  dual-quaternion: {label: Dual quaternion, algebra: dual-quaternion, width: 160, search: *rates}
  ph: {label: "PH, n = 3", n: 3, width: 105, search: *rates}
  real-centred: {label: "Real, centred", network: centred, width: 58, search: *rates}
  dual-quaternion-centred:
    label: Dual quaternion, centred
    algebra: dual-quaternion
    network: centred
    width: 160
    search: *rates
  equivariant: {label: Equivariant, network: equivariant, width: 117, search: *rates}

# Errors are distances. The margin is about 1% of the distance between a track's points.
contrasts:
  original:
    metric: original_error
    lower_is_better: true
    margin: 0.05
    pairs: [[quaternion, real], [dual-quaternion, real], [ph, real], [equivariant, real-centred]]
  translated:
    metric: translated_error
    lower_is_better: true
    margin: 0.05
    pairs:
      - [dual-quaternion, real]
      - [real-centred, real]
      - [dual-quaternion, real-centred]
      - [dual-quaternion-centred, real-centred]
  rotated:
    metric: rotated_error
    lower_is_better: true
    margin: 0.05
    pairs: [[quaternion, real], [equivariant, real-centred], [equivariant, quaternion]]
