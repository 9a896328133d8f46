# Ding and Hua (2014), reconstructed: linear and kernel models on two-dimensional datasets.
name: ding2014-synthetic
seed: 0

datasets:
  - {generator: cross-planes, label: Cross planes}
  - {generator: xor, label: XOR}
  - {generator: moons, label: Moons}
  - {generator: spirals, label: Spirals}
  - {generator: checkerboard, label: Checkerboard, rows: 500}
  - {generator: ripley, label: Ripley}

models:
  - {model: ptsvm, label: PTSVM}
  - {model: lsptsvm, label: LSPTSVM}
  # Spirals and the checkerboard need larger gammas than the default grids contain.
  - model: nlsptsvm
    label: NLSPTSVM one axis
    params: {n_axes: 1}
    grid: &one-axis
      gamma: &gammas {log2: [-5, 5, 2]}
      c1: {log2: [-8, 8, 4]}
      c3: {log2: [-16, 6, 2]}
      normalize: [true, false]
  - model: nlsptsvm
    label: NLSPTSVM
    grid: {<<: *one-axis, n_axes: [1, 2, 3]}
  - model: lssvm
    label: LS-SVM
    grid: {gamma: *gammas, C: {log2: [-4, 12, 2]}}

evaluation: {protocol: nested, folds: 10}

report:
  control: NLSPTSVM
  figures: [boundaries]
  note: >-
    Our reconstruction of an experiment that Ding and Hua (2014) name; their own settings and
    figures were not available to us.
