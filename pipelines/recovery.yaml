# The source paper's section 4.2: can one layer learn the Hamilton product from examples?
title: Recovering the Hamilton product
experiment: recovery
order: 12
seeds: 5

defaults:
  width: 32
  epochs: 50
  batch_size: 32

arms:
  ph-4: {label: "PH, n = 4", n: 4, search: &rates {rate: [3e-3, 1e-2, 3e-2]}}
  ph-2: {label: "PH, n = 2", n: 2, search: *rates}
  quaternion: {label: Quaternion, algebra: quaternion, search: *rates}
  coquaternion: {label: Coquaternion, algebra: coquaternion, search: *rates}
  tessarine: {label: Tessarine, algebra: tessarine, search: *rates}
  klein4: {label: Klein four-group, algebra: klein4, search: *rates}
  real: {label: Real, search: *rates}

# The targets have unit mean square. The margin is a tenth of the training noise's variance.
contrasts:
  recovery:
    metric: test_error
    lower_is_better: true
    margin: 0.001
    pairs: [[ph-4, quaternion], [ph-4, ph-2], [ph-4, real]]
  wrong-algebra:
    metric: test_error
    lower_is_better: true
    margin: 0.001
    pairs: [[ph-4, coquaternion], [ph-4, tessarine], [ph-4, klein4]]
